#include "core/capture/sampling/thread_reader.h"

#include "core/capture/kernel_waits.h"
#include "core/capture/limits.h"
#include "core/capture/locks/glibc_locks.h"
#include "core/capture/locks/python_waits.h"
#include "core/python/limits.h"

namespace unknot {
namespace {

constexpr size_t recent_states_kept = 8;

}  // namespace

ThreadReader::ThreadReader(Memory& memory, const std::optional<python::Runtime>& runtime, const Rules& rules)
    : target_(memory), rules_(rules), copy_{.runtime = runtime} {}

void ThreadReader::forget_pages() {
  copy_.frozen = std::make_unique<FrozenMemory>(target_);
  copy_.memory = copy_.frozen->with_later_memory();
  copy_.markers = std::make_unique<python::Markers>(rules_);
}

void ThreadReader::update_states(bool thoroughly) {
  if (!copy_.runtime) return;
  const python::Layout& layout = copy_.runtime->layout;
  const python::Objects direct(target_, layout);
  const auto interpreters = direct.walk(target_.follow(copy_.runtime->first_interpreter),
                                        layout.interpreter_next, limits::interpreters);
  // A new state goes to the head of its list.
  size_t newest = 0;
  for (const Address interpreter : interpreters.nodes) {
    const Address head = direct.pointer(interpreter, layout.interpreter_threads);
    newest = mix_hash(mix_hash(newest, head.value()), direct.get(head, layout.thread_ident).value_or(0));
  }
  if (std::exchange(newest_states_, newest) == newest && !thoroughly) return;

  PageCache pages(target_);
  const python::Objects objects(pages, layout);
  std::vector<python::ThreadState>& all = copy_.python.threads;
  std::unordered_map<Address, python::PythonStack> stacks;
  for (python::ThreadState& state : std::exchange(all, {})) stacks[state.address] = std::move(state.stack);
  states_.clear();
  recent_states_.clear();
  for (const Address interpreter : interpreters.nodes) {
    const LinkedList list = objects.walk(objects.pointer(interpreter, layout.interpreter_threads),
                                         layout.thread_next, limits::threads - all.size());
    if (list.end != LinkedList::End::complete) newest_states_ = 0;
    for (const Address state : list.nodes) {
      const uint64_t ident = objects.get(state, layout.thread_ident).value_or(0);
      // A fork leaves the state's own record of the id stale in some versions.
      auto tid = tid_in_descriptor(pages, Address(ident));
      if (!tid) tid = objects.get_signed(state, layout.thread_native_id);
      if (tid) states_.emplace(*tid, all.size());
      all.push_back({.address = state,
                     .interpreter = interpreter,
                     .ident = ident,
                     .native_id = tid,
                     .stack = std::move(stacks[state])});
    }
  }
}

PythonSample ThreadReader::read_python(ThreadId thread) {
  forget_pages();
  state_ = nullptr;
  lock_ = {};
  update_states(false);
  PythonSample sample;
  for (auto [each, end] = states_.equal_range(thread); each != end; ++each) {
    const python::Objects objects(*copy_.frozen, copy_.runtime->layout);
    python::ThreadState& state = copy_.python.threads[each->second];
    // The state of a thread that has ended may be another's by now.
    if (objects.get(state.address, objects.layout.thread_ident) != state.ident) {
      newest_states_ = 0;
      return {.is_damaged = true};
    }
    python::CodeReader codes(objects, &codes_);
    state.stack = python::read_python_stack(objects, codes, state.address);
    if (!state.stack.frames.empty()) state_ = &state;
    std::erase(recent_states_, each->second);
    if (recent_states_.size() == recent_states_kept) recent_states_.erase(recent_states_.begin());
    recent_states_.push_back(each->second);
    sample.frames.insert(sample.frames.end(), state.stack.frames.begin(), state.stack.frames.end());
    sample.is_damaged |= state.stack.damaged;
    sample.collects_garbage |= python::may_collect_garbage(objects, *copy_.runtime, state);
  }
  if (states_.count(thread) > 1) std::ranges::stable_sort(sample.frames, {}, &python::PythonFrame::anchor);
  return sample;
}

std::optional<Wait> ThreadReader::read_wait(const SystemCall& call, Address sp) {
  const auto futex = futex_wait(call);
  if (!futex) {
    System unasked;  // The names of files and sockets would cost more than all the rest.
    const auto wait = KernelWaits(unasked, 0, *copy_.frozen).of(call, std::nullopt);
    return wait ? std::optional(Wait{.kind = wait->kind}) : std::nullopt;
  }
  lock_ = {.futex = *futex};
  if (copy_.runtime) lock_.python = PythonLockFinder(target_, copy_).find(*futex, sp, state_);
  if (lock_.python) return Wait{.kind = lock_.python->kind};
  const auto mutex = glibc::mutex_at(*copy_.frozen, *futex);
  if (!mutex || mutex->owner == 0) return Wait{.kind = WaitKind::futex};
  return Wait{.kind = WaitKind::mutex, .address = mutex->address, .releasers = {{.tid = mutex->owner}}};
}

std::optional<ThreadId> ThreadReader::holder_of(const PythonLock& lock) {
  std::vector<python::ThreadState>& all = copy_.python.threads;
  if (!lock.needs_inference) {
    const auto owner = std::ranges::find_if(all, [&](const python::ThreadState& state) {
      return state.address == lock.owner_state || (lock.owner != 0 && state.ident == lock.owner);
    });
    return owner != all.end() ? owner->native_id : std::nullopt;
  }
  // The holder may have taken the lock since its last sample.
  const python::Objects objects(*copy_.frozen, copy_.runtime->layout);
  python::CodeReader codes(objects, &codes_);
  for (const size_t recent : recent_states_) {
    python::ThreadState& state = all[recent];
    if (&state != state_) state.stack = python::read_python_stack(objects, codes, state.address);
  }
  std::unordered_map<Address, std::vector<LockHolder>> holders{{lock.address, {}}};
  PythonLockFinder(target_, copy_).find_holders(holders);
  std::vector<LockHolder>& inside = holders[lock.address];
  std::erase_if(inside, [&](const LockHolder& holder) { return &all[holder.state] == state_; });
  return inside.size() == 1 ? all[inside.front().state].native_id : std::nullopt;
}

void ThreadReader::describe(Wait& wait) {
  if (!lock_.python) return;
  const PythonLock& lock = *lock_.python;
  if (lock.kind != WaitKind::gil && state_ != nullptr) {
    // A Condition makes a new lock for each wait.
    size_t key = is_lock(lock.kind) ? lock.address.value() : 0;
    for (const python::PythonFrame& frame : state_->stack.frames)
      key = mix_hash(mix_hash(key, frame.code->address.value()), static_cast<size_t>(frame.offset));
    if (described_.size() >= limits::described_waits) described_.clear();
    const auto [known, is_new] = described_.try_emplace(key);
    if (is_new) {
      System unasked;
      ThreadDirectory nobody(copy_, {}, false);
      known->second = PythonWaits(copy_, unasked, nobody).of({.python = state_->stack.frames}, lock_);
    }
    wait = {.kind = known->second.kind, .address = known->second.address, .name = known->second.name};
  }
  if (const auto holder = holder_of(lock)) wait.releasers.push_back({.tid = holder});
}

}  // namespace unknot
