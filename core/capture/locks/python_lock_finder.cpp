#include "core/capture/locks/python_lock_finder.h"

#include <algorithm>

#include "core/capture/limits.h"
#include "core/capture/locks/glibc_locks.h"
#include "core/capture/locks/musl_locks.h"
#include "core/capture/locks/thread_directory.h"
#include "core/python/dict.h"
#include "core/python/limits.h"
#include "core/python/with_blocks.h"

namespace unknot {

using python::LockObject;
using python::LockType;
using python::PythonFrame;
using python::ThreadState;

bool is_near_stack_top(Address word, Address sp) {
  return sp && AddressRange{sp, sp + limits::lock_search_bytes}.contains(word);
}

bool runs(const PythonFrame& frame, std::string_view path_end, std::string_view function) {
  return python::runs_function(frame, path_end, function);
}

PythonLockFinder::PythonLockFinder(Memory& stacks, const ProcessCopy& copy)
    : stacks_(stacks), copy_(copy), objects_(*copy.frozen, copy.runtime->layout) {
  const python::Layout& layout = objects_.layout;
  if (layout.runtime_gil && !layout.interpreter_gil)
    gils_.push_back(copy.runtime->state + layout.runtime_gil);
  Address interpreter;
  for (const ThreadState& state : copy.python.threads) {
    if (std::exchange(interpreter, state.interpreter) == state.interpreter) continue;
    if (const Address gil = objects_.pointer(interpreter, layout.interpreter_gil)) gils_.push_back(gil);
  }
}

std::optional<PythonLock> PythonLockFinder::find(const FutexWait& futex, Address sp,
                                                 const ThreadState* state) {
  if (const auto gil = as_gil(futex.word)) return gil;
  const bool parked = objects_.layout.handle_ended && is_near_stack_top(futex.word, sp);
  auto value = glibc::semaphore_value(parked ? stacks_ : objects_.memory, futex);
  if (!value) value = musl::semaphore_value(parked ? stacks_ : objects_.memory, futex);
  if (!value) return std::nullopt;

  // From 3.13 on, a PyMutex's waiter sleeps on a semaphore of its own, just after the mutex's address.
  if (parked) {
    const Address mutex = stacks_.follow(futex.word - sizeof(Address));
    // A mutex stays locked when it is handed to a waiter, whose semaphore is posted instead.
    const bool held = value == 0U && (objects_.memory.read<uint8_t>(mutex).value_or(0) & 1) != 0;
    if (const auto lock = lock_objects_.at(mutex - objects_.layout.object_size.value)) {
      return describe(*lock, held, state);
    }
    const auto import_lock = state != nullptr ? as_import_lock(mutex, *state) : std::nullopt;
    return import_lock ? import_lock : as_thread_handle(mutex);
  }
  if (state == nullptr) return std::nullopt;
  if (const auto lock = on_value_stack(futex.word, state->stack.frames.front())) {
    return describe(*lock, value == 0U, state);
  }
  if (const auto import_lock = as_import_lock(futex.word, *state)) return import_lock;
  const auto lock = on_c_stack(futex.word, sp);
  return lock ? std::optional(describe(*lock, value == 0U, state)) : std::nullopt;
}

std::optional<PythonLock> PythonLockFinder::as_gil(Address word) const {
  const python::Layout& layout = objects_.layout;
  const auto gil = std::ranges::find_if(
      gils_, [&](Address start) { return AddressRange{start, start + layout.gil_size}.contains(word); });
  if (gil == gils_.end()) return std::nullopt;
  // A thread that takes the GIL marks it as locked before it signs it, and holds this mutex meanwhile.
  const bool changing_hands = objects_.memory.read<uint32_t>(*gil + layout.gil_switch_mutex) != 0U;
  const bool held = !changing_hands && objects_.get(*gil, layout.gil_locked) == 1U;
  // Its holder, too, waits for a moment on the GIL's own mutex when it lets go.
  const bool wants_it = AddressRange{*gil + layout.gil_condition, *gil + layout.gil_mutex}.contains(word);
  return PythonLock{
      .kind = WaitKind::gil,
      .address = *gil,
      .owner_state = held && wants_it ? objects_.pointer(*gil, layout.gil_last_holder) : Address(),
  };
}

std::optional<PythonLock> PythonLockFinder::as_import_lock(Address primitive, const ThreadState& state) {
  if (!objects_.layout.interpreter_import_lock) {
    // Up to 3.11 the lock and its owner are static variables, which a stripped interpreter hides.
    if (!references_.mentions(*state.stack.frames.front().code, Text("acquire_lock"))) return std::nullopt;
    return PythonLock{.kind = WaitKind::import_lock, .needs_inference = true};
  }
  const python::LockCore core{state.interpreter + objects_.layout.interpreter_import_lock};
  if (!core.wraps(objects_.memory, primitive)) return std::nullopt;
  const uint64_t owner = core.owner(objects_.memory);
  return PythonLock{
      .kind = WaitKind::import_lock, .address = core.address, .owner = owner == UINT64_MAX ? 0 : owner};
}

std::optional<PythonLock> PythonLockFinder::as_thread_handle(Address primitive) const {
  const python::Layout& layout = objects_.layout;
  const Address handle = primitive - layout.handle_ended.value;
  const uint64_t ident = objects_.get(handle, layout.handle_ident).value_or(0);
  // Any other event or mutex would have to lie at this odd distance from a running thread's descriptor.
  if (handle.value() % sizeof(Address) != 0 || !tid_in_descriptor(stacks_, Address(ident)))
    return std::nullopt;
  const bool has_ended = (objects_.get(handle, layout.handle_ended).value_or(1) & 1) != 0;
  return PythonLock{.kind = WaitKind::join, .address = handle, .owner = has_ended ? 0 : ident};
}

// The lock, or its bound method, is an operand of the call. Slots in use come before stale ones.
std::optional<LockObject> PythonLockFinder::on_value_stack(Address primitive, const PythonFrame& frame) {
  const size_t slots = std::min(locals_.layout_of(*frame.code).stack_capacity, limits::searched_stack_slots);
  for (size_t depth = 0; depth < slots; ++depth) {
    const auto lock = lock_objects_.behind(locals_.stack_slot(frame, depth));
    if (lock && lock->core.wraps(objects_.memory, primitive)) return lock;
  }
  return std::nullopt;
}

// For a lock that C code called, such as functools.partial. Each word may cost a read, so few get this.
std::optional<LockObject> PythonLockFinder::on_c_stack(Address primitive, Address sp) {
  if (const auto known = searched_.find(primitive); known != searched_.end()) return known->second;
  if (!sp || searched_.size() >= limits::lock_searches) return std::nullopt;
  auto& found = searched_[primitive];
  for (uint64_t offset = 0; offset < limits::lock_search_bytes && !found; offset += sizeof(Address)) {
    const auto lock = lock_objects_.at(objects_.memory.follow(sp + offset));
    if (lock && lock->core.wraps(objects_.memory, primitive)) found = lock;
  }
  return found;
}

PythonLock PythonLockFinder::describe(const LockObject& lock, bool held, const ThreadState* state) {
  switch (lock.type) {
    case LockType::rlock:
      return {WaitKind::python_rlock, lock.address, held ? lock.core.owner(objects_.memory) : 0};
    case LockType::simple_queue: return {WaitKind::queue, lock.address};
    case LockType::process_semaphore: return {WaitKind::semaphore, lock.address};
    case LockType::lock: break;
  }
  return describe_plain(lock.address, held, state);
}

// The standard library builds most of its waits from plain locks.
PythonLock PythonLockFinder::describe_plain(Address lock, bool held, const ThreadState* state) {
  if (state != nullptr) {
    const PythonFrame& frame = state->stack.frames.front();
    if (copy_.markers->is(frame, Marker::condition_wait)) return {WaitKind::condition, lock};
    const Address self = locals_.slot(frame, 0);
    if (frame.code->name == "acquire" && objects_.type_name(self) == "_ModuleLock" &&
        python::attribute(objects_, self, "wakeup") == lock) {
      return {
          .kind = WaitKind::import_lock,
          .address = self,
          .owner = objects_.unsigned_int(python::attribute(objects_, self, "owner")).value_or(0),
          .module = Text(objects_.text(python::attribute(objects_, self, "name")).value_or("")),
      };
    }
  }
  if (const Address joined = state_that_ends_with(lock)) {
    return {.kind = WaitKind::join, .address = lock, .owner_state = held ? joined : Address()};
  }
  return {.address = lock, .needs_inference = held};
}

// Up to 3.12, Thread.join waits for a lock that is released when the thread's state is deleted.
Address PythonLockFinder::state_that_ends_with(Address lock) {
  const python::Layout& layout = objects_.layout;
  if (!layout.thread_end_lock) return {};
  if (!states_by_end_lock_) {
    states_by_end_lock_.emplace();
    for (const ThreadState& state : copy_.python.threads) {
      const Address reference = objects_.pointer(state.address, layout.thread_end_lock);
      states_by_end_lock_->emplace(objects_.pointer(reference, layout.weakref_target), state.address);
    }
  }
  const auto found = states_by_end_lock_->find(lock);
  return found == states_by_end_lock_->end() ? Address() : found->second;
}

std::optional<Address> PythonLockFinder::lock_taken_by(Address manager) {
  if (lock_objects_.at(manager)) return manager;
  const std::string type = objects_.type_name(manager);
  if (type == "_ImportLockContext") return Address();
  const Address lock = type == "Condition" ? python::attribute(objects_, manager, "_lock") : Address();
  return lock ? std::optional(lock) : std::nullopt;
}

void PythonLockFinder::find_holders(std::unordered_map<Address, std::vector<LockHolder>>& holders) {
  python::WithBlocks blocks(objects_, locals_);
  for (size_t state = 0; state < copy_.python.threads.size(); ++state) {
    const auto& frames = copy_.python.threads[state].stack.frames;
    for (size_t depth = 0; depth < frames.size(); ++depth) {
      for (auto& [manager, frame] : blocks.entered_by(frames[depth])) {
        const auto lock = lock_taken_by(manager);
        const auto wanted = lock ? holders.find(*lock) : holders.end();
        if (wanted != holders.end()) wanted->second.push_back({state, depth, std::move(frame)});
      }
    }
  }
}

}  // namespace unknot
