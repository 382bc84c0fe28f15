#include "core/python/tasks/task_objects.h"

#include <set>

#include "core/python/dict.h"
#include "core/python/limits.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

constexpr std::string_view c_task = "_asyncio.Task";

class TaskFinder {
 public:
  explicit TaskFinder(Types& types) : types_(types), objects_(types.objects), layout_(objects_.layout) {}

  TaskObjects found;

  // False if the interpreter has not imported asyncio.
  bool search_interpreter(Address interpreter) {
    const Address modules = objects_.pointer(interpreter, layout_.interpreter_modules);
    const Address module = dict_item(objects_, modules, "asyncio.tasks");
    if (!module) return false;
    // A WeakSet, renamed in 3.12, which also gave tasks in their eager first step a plain set.
    for (const char* name : {"_all_tasks", "_scheduled_tasks"}) {
      for (const Address reference :
           members(attribute(objects_, attribute(objects_, module, name), "data"))) {
        add(objects_.pointer(reference, layout_.weakref_target));
      }
    }
    for (const Address task : members(attribute(objects_, module, "_eager_tasks"))) add(task);
    search_ring(interpreter, layout_.tasks_of_interpreter);
    return true;
  }

  // From 3.14 on, C tasks are linked through a node inside them, in a ring for each thread.
  void search_ring(Address owner, const Field& member) {
    if (!member) return;
    const Address head = ring_head_near(owner + member);
    const auto after = [&](Address node) -> std::optional<Address> {
      const Address next = objects_.pointer(node, layout_.ring_next);
      if (objects_.pointer(next, layout_.ring_previous) != node) return std::nullopt;
      return next == head ? Address() : next;
    };
    const LinkedList ring = walk_list(head, limits::tasks, after);
    found.damaged |= ring.end != LinkedList::End::complete;
    for (const Address node : ring.nodes) {
      if (node != head) add(task_around(node));
    }
  }

 private:
  // Its place is not in _Py_DebugOffsets, and 3.14.4 and 3.14.5 moved it. A thread's next ring is 3 words on.
  Address ring_head_near(Address expected) const {
    for (const int64_t words : {0, -1, 1, -2, 2, -3, -4, -5, -6}) {
      const Address head = expected + static_cast<uint64_t>(words) * word_bytes;
      if (objects_.pointer(objects_.pointer(head, layout_.ring_next), layout_.ring_previous) == head)
        return head;
    }
    return expected;
  }

  std::vector<Address> members(Address set) {
    if (!set) return {};
    auto items = items_of(types_, set, limits::tasks);
    found.damaged |= !items || items->values.size() < items->total;
    return items ? std::move(items->values) : std::vector<Address>();
  }

  Address task_around(Address node) {
    if (node_offset_ != 0 && types_.inherits(node - node_offset_, c_task)) return node - node_offset_;
    for (uint64_t offset = word_bytes; offset < limits::task_object_bytes; offset += word_bytes) {
      if (!types_.inherits(node - offset, c_task)) continue;
      node_offset_ = offset;
      return node - offset;
    }
    found.damaged = true;
    return {};
  }

  // The structure is private to _asyncio and has changed within releases, but these members have always
  // stood together: the waiter, the coroutine, the name and the context.
  Address context_member(Address task) {
    const auto fits = [&](uint64_t offset) {
      const Address name = objects_.memory.follow(task + offset - word_bytes);
      return objects_.type_name(objects_.memory.follow(task + offset)).ends_with("Context") &&
             (types_.is(name, Kind::str) || types_.is(name, Kind::integer));
    };
    const uint64_t size = std::min<uint64_t>(
        objects_.get(objects_.type_of(task), layout_.type_basic_size).value_or(0), limits::task_object_bytes);
    for (uint64_t offset = layout_.object_size.value + 4 * word_bytes; context_offset_ == 0 && offset < size;
         offset += word_bytes) {
      if (fits(offset)) context_offset_ = offset;
    }
    return context_offset_ != 0 && fits(context_offset_) ? task + context_offset_ : Address();
  }

  // From 3.12 on, a C task keeps only the number of a default name.
  std::string name_from(Address name) const {
    const auto number = objects_.unsigned_int(name);
    return number ? "Task-" + std::to_string(*number) : objects_.text(name).value_or("");
  }

  void add_c_task(Address task) {
    const Address context = context_member(task);
    found.damaged |= !context;
    if (!context) return;
    const auto before = [&](uint64_t words) { return objects_.memory.follow(context - words * word_bytes); };
    const Address loop = objects_.memory.follow(task + layout_.object_size);
    found.tasks.push_back({task, name_from(before(1)), loop, before(2), before(3)});
  }

  void add(Address task) {
    if (!task || !seen_.insert(task).second) return;
    if (types_.inherits(task, c_task)) return add_c_task(task);
    const auto part = [&](std::string_view name) {
      const Address value = types_.own_attribute(task, name);
      return types_.is(value, Kind::singleton) ? Address() : value;
    };
    if (const Address coroutine = part("_coro")) {
      found.tasks.push_back({task, name_from(part("_name")), part("_loop"), coroutine, part("_fut_waiter")});
    }
  }

  Types& types_;
  const Objects& objects_;
  const Layout& layout_;
  std::set<Address> seen_;
  uint64_t node_offset_ = 0;
  uint64_t context_offset_ = 0;
};

}  // namespace

TaskObjects find_task_objects(Types& types, const Interpreters& interpreters) {
  TaskFinder finder(types);
  std::unordered_map<Address, bool> uses_asyncio;
  for (const ThreadState& thread : interpreters.threads) {
    const auto [uses, is_new] = uses_asyncio.try_emplace(thread.interpreter);
    if (is_new) uses->second = finder.search_interpreter(thread.interpreter);
    if (uses->second) finder.search_ring(thread.address, types.objects.layout.tasks_of_thread);
  }
  return std::move(finder.found);
}

}  // namespace unknot::python
