#include "core/python/objects.h"

#include <algorithm>
#include <cstring>

#include "core/base/unicode.h"
#include "core/python/limits.h"

namespace unknot::python {

std::optional<uint64_t> Objects::get(Address structure, const Field& member) const {
  uint64_t value = 0;
  const auto bytes = std::as_writable_bytes(std::span(&value, 1)).first(member.size);
  if (!structure || !member || !memory.read_exactly(structure + member, bytes)) return std::nullopt;
  return member.bits == 0 ? value : (value >> member.first_bit) & ((uint64_t{1} << member.bits) - 1);
}

std::optional<int64_t> Objects::get_signed(Address structure, const Field& member) const {
  const auto value = get(structure, member);
  if (!value || member.size == 0) return std::nullopt;
  const int unused_bits = 64 - 8 * member.size;
  return static_cast<int64_t>(*value << unused_bits) >> unused_bits;
}

LinkedList Objects::walk(Address first, const Field& next, size_t limit) const {
  return walk_list(first, limit, [&](Address node) {
    const auto following = get(node, next);
    return following ? std::optional(Address(*following)) : std::nullopt;
  });
}

Address Objects::pointer(Address structure, const Field& member) const {
  return Address(get(structure, member).value_or(0));
}

bool Objects::has_flag(Address type, TypeFlag flag) const {
  return (get(type, layout.type_flags).value_or(0) & static_cast<uint32_t>(flag)) != 0;
}

std::string Objects::type_name(Address object) const {
  const Address name = pointer(type_of(object), layout.type_name);
  return name ? memory.read_c_string(name, limits::name_length).value_or("") : "";
}

std::optional<std::u32string> Objects::characters(Address str, size_t limit) const {
  if (!is(str, TypeFlag::is_str)) return std::nullopt;
  const auto length = get_signed(str, layout.str_length);
  const uint64_t width = get(str, layout.str_kind).value_or(0);
  if (!length || *length < 0 || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const Address data = get(str, layout.str_compact) != 1U ? pointer(str, layout.str_data)
                       : get(str, layout.str_ascii) == 1U ? str + layout.str_ascii_size
                                                          : str + layout.str_compact_size;
  std::u32string characters(std::min(static_cast<size_t>(*length), limit), U'\0');
  const auto units = memory.read_bytes(data, characters.size() * width);
  if (!units) return std::nullopt;
  for (size_t i = 0; i < characters.size(); ++i) std::memcpy(&characters[i], &(*units)[i * width], width);
  return characters;
}

std::optional<std::string> Objects::text(Address str, size_t limit) const {
  const auto code_points = characters(str, limit);
  if (!code_points) return std::nullopt;
  std::string utf8;
  for (const char32_t c : *code_points) {
    if (c >= 0xDC80 && c <= 0xDCFF) {
      utf8 += static_cast<char>(c & 0xFF);
    } else {
      append_utf8(utf8, c);
    }
  }
  return utf8;
}

bool Objects::text_equals(Address str, std::string_view expected) const {
  const auto starts_character = [](char c) { return (static_cast<uint8_t>(c) & 0xC0) != 0x80; };
  const auto length = static_cast<size_t>(std::ranges::count_if(expected, starts_character));
  return get(str, layout.str_length) == length && text(str, length) == expected;
}

std::optional<std::string> Objects::bytes(Address object, size_t limit) const {
  const auto size = get(object, layout.object_item_count);
  if (!size || *size > limit || !is(object, TypeFlag::is_bytes)) return std::nullopt;
  return memory.read_bytes(object + layout.bytes_data, *size);
}

std::optional<uint64_t> Objects::unsigned_int(Address object) const {
  constexpr int digit_bits = 30;
  if (!is(object, TypeFlag::is_int)) return std::nullopt;
  // 3.12 moved the digit count from ob_size into a tag, whose lowest bits are 2 for a negative number.
  auto digits = get(object, layout.int_tag ? layout.int_tag : layout.object_item_count);
  if (digits && layout.int_tag) digits = (*digits & 3) == 2 ? std::nullopt : std::optional(*digits >> 3);
  if (!digits || *digits > 3) return std::nullopt;
  uint64_t value = 0;
  for (uint64_t i = *digits; i-- > 0;) {
    const auto digit = memory.read<uint32_t>(object + layout.int_digits + i * sizeof(uint32_t));
    if (!digit || value >> (64 - digit_bits) != 0) return std::nullopt;
    value = value << digit_bits | *digit;
  }
  return value;
}

std::vector<Address> Objects::tuple_items(Address tuple, size_t limit) const {
  if (!is(tuple, TypeFlag::is_tuple)) return {};
  std::vector<Address> items(std::min<uint64_t>(get(tuple, layout.object_item_count).value_or(0), limit));
  if (!memory.read_exactly(tuple + layout.tuple_items, std::as_writable_bytes(std::span(items)))) return {};
  // A damaged length takes in whatever lies behind the tuple, and following all that would fill the memory.
  const auto is_no_object = [](Address item) { return !item || item.value() % sizeof(Address) != 0; };
  items.erase(std::ranges::find_if(items, is_no_object), items.end());
  return items;
}

}  // namespace unknot::python
