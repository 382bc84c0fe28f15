#include "core/reading/report.h"

#include <algorithm>
#include <map>

namespace unknot {
namespace {

bool received_signal(const Process& process, const Thread& thread) {
  if (!process.signal) return false;
  if (process.signal->tid && thread.tid) return process.signal->tid == thread.tid;
  if (process.signal->thread_number) return process.signal->thread_number == thread.number;
  // A text's only thread may be a bystander: faulthandler lists just those of Python.
  const bool has_native_frames =
      std::ranges::count(thread.stack.frames(), FrameKind::native, &Frame::kind) > 0;
  return !process.signal->tid && process.threads.size() == 1 &&
         (has_native_frames || process.origin != Origin::text);
}

bool is_blocked(const Thread& thread, const StackReading& stack) {
  return stack.blocked_in || (thread.kernel && (thread.kernel->state == 'S' || thread.kernel->system_call));
}

// Frames that are missing could be the work, or the caller that shows this to be no pool's thread.
bool is_whole(const Thread& thread, const StackReading& stack) {
  if (std::ranges::any_of(thread.stack.frames(), &Frame::after_gap) || thread.end == StackEnd::truncated)
    return false;
  // Unwinders often trip over the very start of a thread.
  return thread.end != StackEnd::broken || (stack.roles.size() > 1 && stack.roles.back().system);
}

Text idle_pool(const Thread& thread, const ThreadReading& reading) {
  const bool has_more_to_tell =
      reading.signalled || thread.exception || thread.holds_gil == true || thread.collecting_garbage;
  if (reading.stack->pools.empty() || has_more_to_tell || !is_whole(thread, *reading.stack)) return {};
  // Python frames alone cannot show a blocking call, so there the rule's frames decide.
  const bool may_wait = reading.blocked || std::ranges::all_of(thread.stack.frames(), [](const Frame& frame) {
                          return frame.kind == FrameKind::python;
                        });
  for (const PoolRule* pool : reading.stack->pools) {
    if (matches(pool->idle.thread, thread.name.view()) && (!pool->blocked || may_wait)) return pool->name;
  }
  return {};
}

std::vector<std::vector<ThreadReading>> thread_readings(const Snapshot& snapshot, const Rules& rules) {
  StackReader reader(rules);
  std::map<std::pair<const void*, std::string_view>, std::shared_ptr<const StackReading>> stacks;
  std::vector<std::vector<ThreadReading>> readings;
  for (const Process& process : snapshot.processes) {
    std::vector<ThreadReading>& of_process = readings.emplace_back();
    of_process.reserve(process.threads.size());
    for (const Thread& thread : process.threads) {
      auto& stack = stacks[{thread.stack.identity(), process.interpreter_module.view()}];
      if (!stack)
        stack =
            std::make_shared<StackReading>(reader.read(thread.stack.frames(), process.interpreter_module));
      ThreadReading& reading =
          of_process.emplace_back(ThreadReading{.stack = stack,
                                                .blocked = is_blocked(thread, *stack),
                                                .signalled = received_signal(process, thread)});
      reading.idle_in = idle_pool(thread, reading);
    }
  }
  return readings;
}

std::unordered_map<ThreadId, size_t> index_tids(const Process& process) {
  std::unordered_map<ThreadId, size_t> indices;
  for (size_t i = 0; i < process.threads.size(); ++i) {
    if (const auto tid = process.threads[i].tid) indices.try_emplace(*tid, i);
  }
  return indices;
}

}  // namespace

std::optional<ThreadRef> Report::find_thread(size_t process, ThreadId tid) const {
  const auto found = index_of_tid[process].find(tid);
  if (found == index_of_tid[process].end()) return std::nullopt;
  return ThreadRef{process, found->second};
}

const Wait* Report::wait(ThreadRef ref) const {
  if (reading(ref).signalled) {
    const Signal& signal = *process(ref).signal;
    const bool sent = signal.sender || signal.code.value_or(1) <= 0;
    const Text name = signal.name;
    if (!sent && (name == "SIGSEGV" || name == "SIGBUS" || name == "SIGILL" || name == "SIGFPE"))
      return nullptr;
  }
  const std::optional<Wait>& known =
      reading(ref).inferred_wait ? reading(ref).inferred_wait : thread(ref).wait;
  return known ? &*known : nullptr;
}

Report read_threads(const Snapshot& snapshot, const Rules& rules) {
  Report report{.snapshot = snapshot, .readings = thread_readings(snapshot, rules), .rules = &rules};
  for (const Process& process : snapshot.processes) report.index_of_tid.push_back(index_tids(process));
  return report;
}

}  // namespace unknot
