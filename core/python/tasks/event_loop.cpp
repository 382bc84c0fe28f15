#include "core/python/tasks/event_loop.h"

#include <algorithm>
#include "core/python/limits.h"
#include "core/python/tasks/callbacks.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

// The object that a callback is bound to.
Address receiver_of(Types& types, Address callback) {
  const Objects& objects = types.objects;
  const Type* type = types.of(callback);
  if (type == nullptr) return {};
  if (type->kind == Kind::builtin_function) return objects.pointer(callback, objects.layout.builtin_receiver);
  // TaskStepMethWrapper and TaskWakeupMethWrapper hold their task first.
  if (type->name.ends_with("MethWrapper"))
    return objects.memory.follow(callback + objects.layout.object_size);
  return types.own_attribute(callback, "__self__");
}

// Nothing if they cannot all be read.
std::optional<std::vector<Address>> live_handles(Types& types, Address loop, std::string_view queue) {
  auto handles = items_of(types, types.own_attribute(loop, queue), limits::tasks);
  if (!handles || handles->values.size() < handles->total) return std::nullopt;
  std::erase_if(handles->values, [&](Address handle) {
    return types.objects.unsigned_int(types.own_attribute(handle, "_cancelled")) == 1U;
  });
  return std::move(handles->values);
}

// sleep and wait pass their future as an argument, and timeout() keeps its task in `_task`. A program's own
// timer may be task.cancel, or a closure around the task.
void add_timer_subjects(Types& types, Address handle, std::unordered_set<Address>& subjects) {
  const Address callback = types.own_attribute(handle, "_callback");
  const Address receiver = receiver_of(types, callback);
  subjects.insert({receiver, types.own_attribute(receiver, "_task")});
  const auto arguments =
      types.objects.tuple_items(types.own_attribute(handle, "_args"), limits::class_members);
  const auto captured = closure_of(types, callback);
  subjects.insert(arguments.begin(), arguments.end());
  subjects.insert(captured.begin(), captured.end());
}

// uvloop has asyncio's queue of handles too, but publishes none of its members or theirs.
std::vector<Address> ready_callbacks_in_c(Types& types, std::span<const Address> members) {
  std::vector<Address> callbacks;
  for (const Address member : members) {
    const auto handles =
        types.is(member, Kind::deque) ? items_of(types, member, limits::tasks) : std::nullopt;
    for (const Address handle : handles ? std::span(handles->values) : std::span<const Address>())
      std::ranges::copy(member_words(types.objects, handle), std::back_inserter(callbacks));
  }
  return callbacks;
}

}  // namespace

Address EventLoop::thread_state(const Interpreters& interpreters) const {
  const auto runner = std::ranges::find_if(interpreters.threads, [&](const ThreadState& state) {
    return state.ident != 0 &&
           (thread_ident == state.ident || std::ranges::count(members, Address(state.ident)) > 0);
  });
  return runner != interpreters.threads.end() ? runner->address : Address();
}

std::vector<Address> closure_of(Types& types, Address function) {
  if (!types.is(function, Kind::function)) return {};
  const Objects& objects = types.objects;
  auto values =
      objects.tuple_items(objects.pointer(function, objects.layout.function_closure), limits::class_members);
  for (Address& value : values) value = objects.pointer(value, objects.layout.cell_content);
  return values;
}

EventLoop read_event_loop(Types& types, Address loop) {
  EventLoop read{.thread_ident = types.objects.unsigned_int(types.own_attribute(loop, "_thread_id"))};
  if (const auto handles = live_handles(types, loop, "_ready")) {
    for (const Address handle : *handles)
      read.ready_callbacks.push_back(types.own_attribute(handle, "_callback"));
  } else {
    read.members = member_words(types.objects, loop);
    read.ready_callbacks = ready_callbacks_in_c(types, read.members);
  }
  for (const Address callback : read.ready_callbacks) {
    // A timer that is due has moved here, and may be about to cancel its task.
    const Address receiver = receiver_of(types, callback);
    read.about_to_run.insert({receiver, types.own_attribute(receiver, "_task")});
  }
  if (const auto timers = live_handles(types, loop, "_scheduled")) {
    read.timed.emplace();
    for (const Address handle : *timers) add_timer_subjects(types, handle, *read.timed);
    read.timed->erase(Address());
  }
  return read;
}

}  // namespace unknot::python
