#include "core/target/cxx_containers.h"

#include "core/base/scan.h"
#include "core/target/cxx_objects.h"
#include "core/target/linked_list.h"

namespace unknot {

// In the old ABI a string is one pointer, and its length lies before the text.
CxxString string_at(Memory& memory, Address place) {
  constexpr uint64_t longest = 512, longest_inside = 15;
  const Address characters = memory.follow(place);
  const uint64_t length = memory.read<uint64_t>(place + word_bytes).value_or(0);
  const auto text = [&](uint64_t count) {
    const std::string found = memory.read_c_string(characters, longest).value_or("");
    return found.size() == count ? found : "";
  };
  if (characters == place + 2 * word_bytes || (length > longest_inside && length <= longest))
    return {text(length), place + 4 * word_bytes};
  return {text(memory.read<uint64_t>(characters - 3 * word_bytes).value_or(0)), place + word_bytes};
}

std::optional<Address> find_hash_table(Memory& memory, Address from, Address to) {
  struct Table {
    Address buckets;
    uint64_t bucket_count;
    Address first;
    uint64_t size;
    float max_load_factor;
  };
  for (Address place = from; place < to; place = place + word_bytes) {
    const auto table = memory.read<Table>(place);
    if (table && table->max_load_factor == 1.0F && table->buckets && table->bucket_count > 0 &&
        table->size <= table->bucket_count && (table->size > 0) == bool(table->first))
      return place;
  }
  return std::nullopt;
}

std::vector<Address> hash_table_elements(Memory& memory, Address table, size_t limit) {
  const auto next = [&](Address node) { return memory.read<Address>(node); };
  std::vector<Address> elements = walk_list(memory.follow(table + 2 * word_bytes), limit, next).nodes;
  for (Address& node : elements) node = node + word_bytes;
  return elements;
}

std::optional<std::vector<Address>> list_elements(Memory& memory, Address head, size_t limit) {
  const auto next = [&](Address node) -> std::optional<Address> {
    const Address following = memory.follow(node);
    // A node that is being appended is linked forwards before the head points back at it.
    if (following == head) return Address();
    return following && memory.follow(following + word_bytes) == node ? std::optional(following)
                                                                      : std::nullopt;
  };
  const auto first = next(head);
  if (!first) return std::nullopt;
  LinkedList list = walk_list(*first, limit, next);
  if (list.end == LinkedList::End::unreadable || list.end == LinkedList::End::loops) return std::nullopt;
  for (Address& node : list.nodes) node = node + 2 * word_bytes;
  return std::move(list.nodes);
}

bool is_shared_pointer_to(Memory& memory, Address place, std::string_view type) {
  const Address block = memory.follow(place + word_bytes);
  return memory.follow(place) == block + 2 * word_bytes && contains(dynamic_type_name(memory, block), type);
}

}  // namespace unknot
