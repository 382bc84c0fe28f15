#include "core/python/layout.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/base/embedded.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

using Json = nlohmann::json;

struct NamedField {
  const char* name;
  Field Layout::* member;
};

#define UNKNOT_NAME_FIELD(name, places, debug_offset) NamedField{#name, &Layout::name},
constexpr NamedField all_fields[] = {UNKNOT_LAYOUT_FIELDS(UNKNOT_NAME_FIELD)};
#undef UNKNOT_NAME_FIELD

// `place` is [value], [offset, size] or [offset, size, first bit, bits].
std::optional<Field> parse_field(const Json& place) {
  constexpr std::array<uint64_t, 4> largest{limits::structure_bytes, 8, 7, 32};
  std::array<uint64_t, 4> parts{};
  if (!place.is_array() || place.empty() || place.size() > parts.size()) return std::nullopt;
  for (size_t i = 0; i < place.size(); ++i) {
    if (!place[i].is_number_unsigned() || place[i].get<uint64_t>() > largest[i]) return std::nullopt;
    parts[i] = place[i].get<uint64_t>();
  }
  return Field{parts[0], static_cast<uint8_t>(parts[1]), static_cast<uint8_t>(parts[2]),
               static_cast<uint8_t>(parts[3])};
}

Result<Layout> overlay(Layout layout, const Json& table) {
  layout.minor = table.at("minor").get<int>();
  layout.free_threaded = table.at("free_threaded").get<bool>();
  const Json& fields = table.at("fields");
  const Json& published = table.at("debug_offsets");
  for (const auto& [name, member] : all_fields) {
    const auto place = fields.find(name);
    if (place == fields.end()) continue;
    const auto field = parse_field(*place);
    if (!field) return fail(fmt::format("its field {} is malformed", name));
    layout.*member = *field;
    (layout.*member).published_at = published.value(name, uint16_t{0});
  }
  return layout;
}

}  // namespace

std::optional<Layout> builtin_layout(int minor, bool free_threaded) {
  const std::string name = fmt::format("3.{}{}.json", minor, free_threaded ? "t" : "");
  for (const EmbeddedFile& file : builtin_layouts()) {
    if (file.name == name) return overlay({}, Json::parse(file.content)).value();
  }
  return std::nullopt;
}

Result<Layout> parse_custom_layout(std::string_view json) {
  try {
    const Json table = Json::parse(json);
    if (table.at("format") != "unknot-layout/1") return fail("its format is not unknot-layout/1");
    const auto base = builtin_layout(table.at("minor").get<int>(), table.at("free_threaded").get<bool>());
    return overlay(base.value_or(Layout()), table);
  } catch (const Json::exception& error) {
    return fail(error.what());
  }
}

bool adopt_published_offsets(Layout& layout, Memory& memory, Address debug_offsets) {
  Layout adopted = layout;
  for (const auto& named : all_fields) {
    Field& field = adopted.*named.member;
    if (field.published_at == 0) continue;
    const auto offset = memory.read<uint64_t>(debug_offsets + field.published_at);
    if (!offset || *offset > limits::structure_bytes) return false;
    if (field.size != 0 && *offset % field.size != 0) return false;
    field.value = *offset;
  }
  // It is not published, but lies in one structure with the modules, which 3.14.5 moved.
  if (layout.interpreter_import_lock)
    adopted.interpreter_import_lock.value +=
        adopted.interpreter_modules.value - layout.interpreter_modules.value;
  layout = adopted;
  return true;
}

}  // namespace unknot::python
