#include "core/capture/copy.h"

#include "core/base/clock.h"
#include "core/capture/locks/copy_locks.h"
#include "core/capture/signal_frame.h"
#include "core/target/system_calls.h"

namespace unknot {
namespace {

// A signal that is sent to get a core of a hang may go through a handler, such as faulthandler's, which
// raises it again. The wait that matters is the one from before. Only a target at rest has a signal.
void pass_over_handler(Target& target, ProcessCopy& copy) {
  const auto& signal = copy.info.signal;
  if (!signal || signal->fault_address) return;
  for (CopiedThread& thread : copy.threads) {
    auto& registers = thread.native.registers;
    if (thread.native.tid != signal->tid || !registers) continue;
    if (registers->system_call && !name_of(*registers->system_call).empty()) return;
    if (const auto wait =
            wait_behind_handlers(copy.info.architecture, *copy.memory, target.unwind(thread.native.tid))) {
      registers->sp = wait->sp;
      registers->system_call = wait->call;
      copy.handler_passed_over = true;
    }
  }
}

}  // namespace

Result<ProcessCopy> copy_process(Target& target, System& system,
                                 const std::optional<python::Runtime>& runtime,
                                 const CaptureOptions& options) {
  ProcessCopy copy{.info = target.info(), .runtime = runtime, .memory = std::make_unique<PageCache>(target)};
  const ProcessId pid = copy.info.pid.value_or(0);

  copy.time = seconds_since_1970();
  // Asked first: a stop wakes every thread, and for a moment afterwards all of them seem to run.
  KernelStates before;
  for (const ThreadId tid : system.thread_ids(pid)) before[tid] = system.kernel_state(pid, tid);
  copy.survey = survey_waits(system, pid, before, options.following);

  const auto stopped = target.while_stopped([&](const std::vector<NativeThread>& threads) {
    for (const NativeThread& thread : threads) copy.threads.push_back({thread, before[thread.tid]});
    pass_over_handler(target, copy);
    if (runtime) copy.python = python::read_interpreters({*copy.memory, runtime->layout}, *runtime);
    copy.locks = copy_locks(target, copy);
    if (runtime)
      copy.values = std::make_unique<PythonValues>(*copy.memory, runtime->layout, copy.python, options);
  });
  if (!stopped) return tl::unexpected(stopped.error());

  for (CopiedThread& thread : copy.threads) {
    if (!thread.kernel) thread.kernel = system.kernel_state(pid, thread.native.tid);
  }
  return copy;
}

}  // namespace unknot
