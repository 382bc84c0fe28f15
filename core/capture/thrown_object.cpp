#include "core/capture/thrown_object.h"

#include <algorithm>
#include <array>

#include "core/capture/limits.h"
#include "core/names/demangle.h"
#include "core/python/limits.h"

namespace unknot {
namespace {

// The mangled name, such as "St13runtime_error". GCC marks that of a local type with a star.
std::string type_name(Memory& memory, Address type_info) {
  std::string name =
      memory.read_c_string(memory.follow(type_info + word_bytes), limits::name_length).value_or("");
  if (name.starts_with('*')) name.erase(0, 1);
  return name;
}

// A type_info's own class tells what follows its name.
std::string class_of(Memory& memory, Address type_info) {
  return type_name(memory, memory.follow(memory.follow(type_info) - word_bytes));
}

struct Part {
  Address object;
  Address type_info;
};

std::vector<Part> direct_bases(Memory& memory, const Part& part) {
  const std::string form = class_of(memory, part.type_info);
  const Address details = part.type_info + 2 * word_bytes;
  if (form.ends_with("__si_class_type_infoE")) return {{part.object, memory.follow(details)}};
  if (!form.ends_with("__vmi_class_type_infoE")) return {};
  struct Base {
    Address type_info;
    int64_t offset_and_flags;
  };
  std::vector<Part> bases;
  const size_t count = memory.read<uint32_t>(details + sizeof(uint32_t)).value_or(0);
  for (size_t i = 0; i < std::min(count, limits::base_classes); ++i) {
    const auto base = memory.read<Base>(details + word_bytes + i * sizeof(Base));
    if (!base) break;
    auto offset = static_cast<uint64_t>(base->offset_and_flags >> 8);
    const bool is_virtual = (base->offset_and_flags & 1) != 0;
    if (is_virtual) offset = memory.follow(memory.follow(part.object) + offset).value();
    bases.push_back({part.object + offset, base->type_info});
  }
  return bases;
}

// The object itself comes first, and a class before its bases.
std::vector<Part> parts_of(Memory& memory, const Part& whole) {
  std::vector<Part> parts{whole};
  for (size_t i = 0; i < parts.size() && parts.size() < limits::base_classes; ++i) {
    for (const Part& base : direct_bases(memory, parts[i])) parts.push_back(base);
  }
  return parts;
}

std::string text_behind(Memory& memory, Address pointer) {
  return memory.read_c_string(memory.follow(pointer), limits::name_length).value_or("");
}

// Empty unless the length beside the pointer confirms that this is a std::string.
std::string checked_string(Memory& memory, Address string) {
  std::string text = text_behind(memory, string);
  const uint64_t length = memory.follow(string + word_bytes).value();
  return text.size() == std::min<uint64_t>(length, limits::name_length) ? text : "";
}

std::optional<std::string> known_message(Memory& memory, Address object, std::string_view type) {
  // Both of libstdc++'s strings start with the pointer to their text, as does a standard exception's.
  constexpr std::array<std::string_view, 4> after_vtable{"St13runtime_error", "St11logic_error",
                                                         "N3c105ErrorE", "N5torch12PyTorchErrorE"};
  if (std::ranges::count(after_vtable, type) > 0) return text_behind(memory, object + word_bytes);
  if (type == "PKc" || type == "Pc" || type == "Ss" || type.starts_with("NSt7__cxx1112basic_stringIc"))
    return text_behind(memory, object);
  if (const auto number = type == "i" ? memory.read<int>(object) : std::nullopt)
    return std::to_string(*number);
  return std::nullopt;
}

// For a class whose only standard base is std::exception.
std::string own_message(Memory& memory, Address object, std::string_view type) {
  constexpr uint64_t python_error = 3 * word_bytes;  // Its type, value and traceback come before the text.
  if (type == "N8pybind1117error_already_setE")
    return text_behind(memory, memory.follow(object + word_bytes) + python_error);
  if (type == "12python_error") return text_behind(memory, object + word_bytes + python_error);
  if (type == "N4gloo13EnforceNotMetE")
    return checked_string(memory, object + 4 * word_bytes);  // After a vector.
  return checked_string(memory, object + word_bytes);
}

std::string message_of(Memory& memory, const Part& whole, std::string_view type) {
  std::optional<Address> standard_base;
  for (const Part& part : parts_of(memory, whole)) {
    const std::string name = type_name(memory, part.type_info);
    if (auto message = known_message(memory, part.object, name)) return *std::move(message);
    if (name == "St9exception") standard_base = part.object;
  }
  return standard_base ? own_message(memory, *standard_base, type) : "";
}

Text readable_type(const std::string& mangled) {
  constexpr std::string_view preamble = "typeinfo for ";
  const std::string name = demangle("_ZTI" + mangled).value_or("");
  return Text(name.starts_with(preamble) ? name.substr(preamble.size()) : mangled);
}

// A thrown object follows the unwinder's header, and that follows the runtime's, which starts with the type.
constexpr uint64_t unwind_header_size = 4 * word_bytes;
constexpr uint64_t runtime_header_size = 10 * word_bytes;

struct Runtime {
  uint64_t mark;            // The unwinder's header starts with it. The last byte is 1 for a rethrown one.
  uint64_t count_before;    // How far before the runtime's header the references are counted.
  uint64_t primary_before;  // And where a rethrown exception points to the object.
};
constexpr std::array runtimes{Runtime{0x474E5543'432B2B00, 2 * word_bytes, 0},        // "GNUCC++"
                              Runtime{0x434C4E47'432B2B00, word_bytes, word_bytes}};  // "CLNGC++"

std::optional<Exception> read_at_unwind_header(Memory& memory, Address header) {
  const uint64_t mark = memory.follow(header).value();
  const auto* runtime = std::ranges::find(runtimes, mark & ~uint64_t{1}, &Runtime::mark);
  if (runtime == runtimes.end()) return std::nullopt;
  const Address object = mark == runtime->mark
                             ? header + unwind_header_size
                             : memory.follow(header - runtime_header_size - runtime->primary_before);
  const Address start = object - unwind_header_size - runtime_header_size;
  // One that was caught and freed keeps its mark, but the allocator reuses the place of its count.
  const uint32_t references = memory.read<uint32_t>(start - runtime->count_before).value_or(0);
  if (references == 0 || references > limits::exception_references) return std::nullopt;
  return read_thrown_object(memory, object, memory.follow(start));
}

}  // namespace

std::optional<Exception> read_thrown_object(Memory& memory, Address object, Address type_info) {
  const std::string type = type_name(memory, type_info);
  if (type.empty() || !class_of(memory, type_info).ends_with("type_infoE")) return std::nullopt;
  return Exception{FrameKind::native, readable_type(type), message_of(memory, {object, type_info}, type)};
}

std::optional<Exception> read_exception_behind(Memory& memory, Address pointer) {
  if (!pointer || pointer.value() % word_bytes != 0) return std::nullopt;
  for (const Address header : {pointer, pointer - unwind_header_size, pointer + runtime_header_size,
                               pointer + runtime_header_size + 2 * word_bytes}) {
    if (auto exception = read_at_unwind_header(memory, header)) return exception;
  }
  return std::nullopt;
}

}  // namespace unknot
