#include "core/python/values/containers.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

// A run of item pointers.
struct Run {
  Address first;
  size_t count = SIZE_MAX;
};

// A deque keeps its items in linked blocks.
Run deque_run(const Objects& objects, Address deque, size_t index) {
  const Layout& layout = objects.layout;
  const size_t per_block = (layout.deque_block_next.value - layout.deque_block_items.value) / word_bytes;
  const auto first = objects.get(deque, layout.deque_first_index);
  if (!first || *first >= per_block || index >= limits::dict_entries * per_block) return {};
  const size_t skipped = (*first + index) / per_block;
  const size_t place = (*first + index) % per_block;
  const auto blocks =
      objects.walk(objects.pointer(deque, layout.deque_first_block), layout.deque_block_next, skipped + 1)
          .nodes;
  if (blocks.size() <= skipped) return {};
  return {blocks.back() + layout.deque_block_items + place * word_bytes, per_block - place};
}

Run run_from(const Objects& objects, Address sequence, Kind kind, size_t index) {
  if (kind == Kind::deque) return deque_run(objects, sequence, index);
  if (kind == Kind::tuple) return {sequence + objects.layout.tuple_items + index * word_bytes};
  return {objects.pointer(sequence, objects.layout.list_items) + index * word_bytes};
}

bool read_sequence(const Objects& objects, Address sequence, Kind kind, size_t wanted, Items& items) {
  items.values.resize(wanted);
  for (size_t done = 0; done < wanted;) {
    const Run run = run_from(objects, sequence, kind, done);
    const auto part = std::span(items.values).subspan(done, std::min(run.count, wanted - done));
    if (!run.first || !objects.memory.read_exactly(run.first, std::as_writable_bytes(part))) return false;
    done += part.size();
  }
  return true;
}

bool read_set(const Objects& objects, Address set, size_t wanted, size_t limit, Items& items) {
  const Layout& layout = objects.layout;
  const uint64_t slots = objects.get(set, layout.set_mask).value_or(0) + 1;
  if (!std::has_single_bit(slots) || items.total > slots) return false;
  // A table never shrinks, so it may be nearly empty. It is searched as far as `limit` items could need.
  const uint64_t searched = std::min(slots, limits::empty_set_slots + 16 * std::min(limit, limits::tasks));
  const Address table = objects.pointer(set, layout.set_table);
  for (uint64_t i = 0; i < searched && items.values.size() < wanted; ++i) {
    const Address entry = table + i * layout.set_entry_size.value;
    const auto key = objects.get(entry, layout.set_entry_key);
    if (!key) return false;
    const bool deleted = *key == 0 || objects.get_signed(entry, layout.set_entry_hash) == -1;
    if (!deleted) items.values.emplace_back(*key);
  }
  return true;
}

bool read_dict(const Objects& objects, Address dict, size_t wanted, Items& items) {
  return wanted == 0 || for_each_item(objects, dict, [&](Address key, Address value) {
           items.keys.push_back(key);
           items.values.push_back(value);
           return items.keys.size() < wanted;
         });
}

// An OrderedDict is a dict, with a linked list of the same keys that move_to_end reorders.
bool read_ordered_dict(const Objects& objects, Address dict, size_t wanted, Items& items) {
  const Layout& layout = objects.layout;
  const Address first = objects.pointer(dict, layout.ordered_dict_first);
  std::unordered_map<Address, size_t> missing;
  for (const Address node : objects.walk(first, layout.ordered_node_next, wanted).nodes) {
    missing[items.keys.emplace_back(objects.pointer(node, layout.ordered_node_key))] = items.values.size();
    items.values.emplace_back();
  }
  return missing.empty() || for_each_item(objects, dict, [&](Address key, Address value) {
           if (const auto place = missing.extract(key)) items.values[place.mapped()] = value;
           return !missing.empty();
         });
}

}  // namespace

std::optional<Items> items_of(Types& types, Address container, size_t limit) {
  const Type* type = types.of(container);
  if (type == nullptr) return std::nullopt;
  const Objects& objects = types.objects;
  const auto read_with = [&](const Field& count, const auto& read) -> std::optional<Items> {
    const auto total = objects.get(container, count);
    if (!total || *total > limits::container_items) return std::nullopt;
    Items items{.total = *total};
    if (!read(objects, container, std::min(items.total, limit), items)) return std::nullopt;
    return items;
  };
  switch (type->kind) {
    case Kind::tuple:
    case Kind::list:
    case Kind::deque:
      return read_with(objects.layout.object_item_count,
                       [&](const Objects&, Address, size_t wanted, Items& items) {
                         return read_sequence(objects, container, type->kind, wanted, items);
                       });
    case Kind::set:
    case Kind::frozenset:
      return read_with(objects.layout.set_count, [&](const Objects&, Address, size_t wanted, Items& items) {
        return read_set(objects, container, wanted, limit, items);
      });
    case Kind::dict:
    case Kind::frozendict:
    case Kind::default_dict: return read_with(objects.layout.dict_count, read_dict);
    case Kind::ordered_dict: return read_with(objects.layout.dict_count, read_ordered_dict);
    default: return std::nullopt;
  }
}

Address item_at(Types& types, Address sequence, size_t index) {
  const Type* type = types.of(sequence);
  if (type == nullptr) return {};
  return types.objects.memory.follow(run_from(types.objects, sequence, type->kind, index).first);
}

}  // namespace unknot::python
