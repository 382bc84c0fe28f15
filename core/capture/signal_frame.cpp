#include "core/capture/signal_frame.h"

#include <algorithm>
#include <ranges>

namespace unknot {

std::optional<InterruptedWait> wait_behind_handlers(Architecture architecture, Memory& memory,
                                                    const NativeStack& stack) {
  const auto outermost =
      std::ranges::find(stack.frames.rbegin(), stack.frames.rend(), true, &NativeFrame::signal_trampoline);
  if (outermost == stack.frames.rend()) return std::nullopt;
  return processor_of(architecture).interrupted_wait(memory, outermost->sp);
}

std::optional<Signal> fault_behind_handlers(Architecture architecture, Memory& memory,
                                            const NativeStack& stack, Text raised) {
  for (const NativeFrame& frame : std::views::reverse(stack.frames)) {
    if (!frame.signal_trampoline) continue;
    auto fault = processor_of(architecture).handled_fault(memory, frame.sp, raised);
    if (!fault) continue;
    fault->handled = true;
    return fault;
  }
  return std::nullopt;
}

}  // namespace unknot
