#include "core/torch/registered_groups.h"

#include <algorithm>
#include <unordered_map>

#include "core/python/dict.h"
#include "core/target/cxx_containers.h"
#include "core/target/cxx_objects.h"
#include "core/torch/backend.h"
#include "core/torch/limits.h"

namespace unknot {
namespace {

constexpr uint64_t group_members_bytes = 512;

// TORCH_DISTRIBUTED_DEBUG=DETAIL wraps each backend, and gives it a gloo group for its checks.
void add_backends(Memory& memory, Address object, std::vector<Address>& backends) {
  if (dynamic_type_name(memory, object) != "N4c10d19ProcessGroupWrapperE") {
    if (read_backend(memory, object) && std::ranges::count(backends, object) == 0) backends.push_back(object);
    return;
  }
  for (Address place = object; place - object < group_members_bytes; place = place + word_bytes) {
    if (!read_backend(memory, memory.follow(place))) continue;
    if (std::ranges::count(backends, memory.follow(place)) == 0) backends.push_back(memory.follow(place));
    return;
  }
}

// Before 2.0 a group is its own backend. Since then it has a table of them, by type of device.
std::vector<Address> backends_of(Memory& memory, Address group) {
  constexpr size_t most_devices = 64;
  std::vector<Address> backends;
  add_backends(memory, group, backends);
  for (Address place = group; backends.empty();) {
    const auto table = find_hash_table(memory, place, group + group_members_bytes);
    if (!table) break;
    for (const Address element : hash_table_elements(memory, *table, most_devices))
      add_backends(memory, memory.follow(element + word_bytes), backends);
    place = *table + hash_table_bytes;
  }
  return backends;
}

// From a dict of global rank to rank in the group.
std::vector<int> members_in_dict(const python::Objects& objects, Address dict) {
  std::vector<int> members;
  bool is_in_order = true;
  const bool is_whole = python::for_each_item(objects, dict, [&](Address global, Address own) {
    const auto rank = objects.unsigned_int(global);
    is_in_order = rank && rank <= INT32_MAX && objects.unsigned_int(own) == members.size();
    if (is_in_order) members.push_back(static_cast<int>(*rank));
    return is_in_order;
  });
  return is_whole && is_in_order ? members : std::vector<int>();
}

}  // namespace

std::vector<RegisteredGroup> read_registered_groups(const python::Objects& objects, Address interpreter) {
  const Address modules = objects.pointer(interpreter, objects.layout.interpreter_modules);
  const Address module = python::dict_item(objects, modules, "torch.distributed.distributed_c10d");
  if (!module) return {};
  std::unordered_map<Address, Address> ranks;
  python::for_each_item(objects, python::attribute(objects, module, "_pg_group_ranks"),
                        [&](Address group, Address dict) {
                          ranks[group] = dict;
                          return ranks.size() < limits::registered_groups;
                        });
  // pybind11 keeps the pointer to the C++ object after the Python object's head.
  const uint64_t head_bytes = (objects.layout.free_threaded ? 4 : 2) * word_bytes;
  std::vector<RegisteredGroup> groups;
  python::for_each_item(
      objects, python::attribute(objects, module, "_pg_names"), [&](Address group, Address name) {
        groups.push_back({.backends = backends_of(objects.memory, objects.memory.follow(group + head_bytes)),
                          .name = Text(objects.text(name).value_or("")),
                          .members = members_in_dict(objects, ranks[group])});
        return groups.size() < limits::registered_groups;
      });
  return groups;
}

}  // namespace unknot
