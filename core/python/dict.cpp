#include "core/python/dict.h"

#include <algorithm>
#include <cstdlib>
#include "core/python/limits.h"

namespace unknot::python {
namespace {

// The entries that follow a keys object's hash index. Each ends in a key and a value.
struct Entries {
  Address first;
  uint64_t stride;
  uint64_t count;

  Address key_slot(uint64_t index) const { return first + (index + 1) * stride - 2 * word_bytes; }
};

std::optional<Entries> entries_of(const Objects& objects, Address keys) {
  const Layout& layout = objects.layout;
  const auto count = objects.get(keys, layout.keys_entry_count);
  if (!count) return std::nullopt;
  uint64_t index_bytes = 0;
  if (const auto slots = objects.get(keys, layout.keys_slot_count)) {
    index_bytes = *slots * (*slots <= 0xFF ? 1 : *slots <= 0xFFFF ? 2 : *slots <= 0xFFFFFFFF ? 4 : 8);
  } else if (const auto log2 = objects.get(keys, layout.keys_log2_index_bytes); log2 && *log2 < 48) {
    index_bytes = uint64_t{1} << *log2;
  }
  if (*count > index_bytes) return std::nullopt;
  // From 3.11 on, a dict whose keys are all str stores no hashes.
  const bool hashes = objects.get(keys, layout.keys_kind).value_or(0) == 0;
  return Entries{keys + layout.keys_indices + index_bytes, (hashes ? 3 : 2) * word_bytes,
                 std::min<uint64_t>(*count, limits::dict_entries)};
}

// `values` is a plain array beside the keys, or null if the entries hold the values themselves.
bool visit_entries(const Objects& objects, const Entries& entries, Address values, const ItemVisitor& visit) {
  for (uint64_t i = 0; i < entries.count; ++i) {
    const auto key = objects.memory.read<Address>(entries.key_slot(i));
    const auto value =
        objects.memory.read<Address>(values ? values + i * word_bytes : entries.key_slot(i) + word_bytes);
    if (!key || !value) return false;
    if (*key && *value && !visit(*key, *value)) break;
  }
  return true;
}

// From 3.11 on, instances share keys in any order, and record theirs in bytes beside the values:
// before them and backwards at first, after them from 3.13 on.
std::optional<std::string> insertion_order(const Objects& objects, Address values) {
  const Layout& layout = objects.layout;
  if (layout.values_count) {
    const auto count = objects.get(values, layout.values_count);
    const auto capacity = objects.get(values, layout.values_capacity);
    if (!count || !capacity) return std::nullopt;
    return objects.memory.read_bytes(values + layout.values_items + *capacity * word_bytes, *count);
  }
  const auto count = objects.memory.read<uint8_t>(values - 2);
  auto order = count ? objects.memory.read_bytes(values - 2 - *count, *count) : std::nullopt;
  if (order) std::ranges::reverse(*order);
  return order;
}

bool visit_items(const Objects& objects, Address keys, Address values, const ItemVisitor& visit) {
  const auto entries = entries_of(objects, keys);
  if (!entries) return false;
  if (!values || !objects.layout.values_items) return visit_entries(objects, *entries, values, visit);
  const auto order = insertion_order(objects, values);
  if (!order) return false;
  for (const char byte : *order) {
    const auto index = static_cast<uint8_t>(byte);
    const Address key = objects.memory.follow(entries->key_slot(index));
    const Address value = objects.memory.follow(values + objects.layout.values_items + index * word_bytes);
    if (index >= entries->count || !key) return false;
    if (value && !visit(key, value)) break;
  }
  return true;
}

// An instance has a dict, or bare values that go with keys in its type, or neither.
struct AttributeStore {
  Address dict;
  Address values;
};

AttributeStore attributes_at_offset(const Objects& objects, Address instance, Address type) {
  const Layout& layout = objects.layout;
  const int64_t offset = objects.get_signed(type, layout.type_dict_offset).value_or(0);
  if (offset == 0) return {};
  uint64_t from = 0;
  if (offset < 0) {  // Counted from the end of an object of variable size.
    const int64_t items = objects.get_signed(instance, layout.object_item_count).value_or(0);
    const uint64_t count = items < 0 ? -static_cast<uint64_t>(items) : static_cast<uint64_t>(items);
    from = objects.get(type, layout.type_basic_size).value_or(0) +
           count * objects.get(type, layout.type_item_size).value_or(0);
    from = (from + word_bytes - 1) / word_bytes * word_bytes;
  }
  return {.dict = objects.memory.follow(instance + from + static_cast<uint64_t>(offset))};
}

// 3.11 moved the dict to before the object. Macros give these places, so DWARF has no record of them.
AttributeStore attributes_of(const Objects& objects, Address instance, Address type) {
  const Layout& layout = objects.layout;
  if (!layout.values_items || !objects.has_flag(type, TypeFlag::managed_dict)) {
    return attributes_at_offset(objects, instance, type);
  }
  const Address dict = objects.memory.follow(instance - (layout.free_threaded ? 1 : 3) * word_bytes);
  if (layout.minor == 11) return {dict, objects.memory.follow(instance - 4 * word_bytes)};
  if (layout.minor == 12)
    return dict.value() % 2 == 1 ? AttributeStore{.values = dict + 1} : AttributeStore{dict};
  const Address values = instance + objects.get(type, layout.type_basic_size).value_or(0);
  const bool in_use =
      objects.has_flag(type, TypeFlag::inline_values) && objects.get(values, layout.values_valid) == 1U;
  return {dict, in_use ? values : Address()};
}

ItemVisitor finder(const Objects& objects, std::string_view name, Address& found) {
  return [&objects, name, &found](Address key, Address value) {
    if (objects.text_equals(key, name)) found = value;
    return !found;
  };
}

}  // namespace

bool for_each_item(const Objects& objects, Address dict, const ItemVisitor& visit) {
  // 3.15's frozendict has the structure of a dict, but not its flag.
  return (objects.is(dict, TypeFlag::is_dict) || objects.type_name(dict) == "frozendict") &&
         visit_items(objects, objects.pointer(dict, objects.layout.dict_keys),
                     objects.pointer(dict, objects.layout.dict_values), visit);
}

bool for_each_attribute(const Objects& objects, Address instance, const ItemVisitor& visit) {
  const Address type = objects.type_of(instance);
  if (!type) return false;
  const auto [dict, values] = attributes_of(objects, instance, type);
  if (values)
    return visit_items(objects, objects.pointer(type, objects.layout.type_shared_keys), values, visit);
  return !dict || for_each_item(objects, dict, visit);
}

Address dict_item(const Objects& objects, Address dict, std::string_view key) {
  Address found;
  for_each_item(objects, dict, finder(objects, key, found));
  return found;
}

Address attribute(const Objects& objects, Address instance, std::string_view name) {
  Address found;
  for_each_attribute(objects, instance, finder(objects, name, found));
  return found;
}

}  // namespace unknot::python
