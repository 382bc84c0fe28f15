#include "unwind/stack/stack_walk.h"

#include <fmt/core.h>

#include "core/base/file.h"
#include "core/base/limits.h"

namespace unknot {
namespace {

const UnwindRule* rule_at(Address address, AddressSpace& space) {
  LoadedModule* loaded = space.module_at(address);
  Module* module = loaded != nullptr ? space.open(*loaded) : nullptr;
  if (module == nullptr) return nullptr;
  const auto& rule = module->unwind_rule(address.value() - loaded->bias());
  return rule ? &*rule : nullptr;
}

// A guess counts only if it leads to just after a call, or to the return from a signal handler.
std::optional<UnwindStep> guess_step(const WalkedFrame& frame, const FrameRegisters& registers,
                                     AddressSpace& space, Memory& memory) {
  const Processor& processor = registers.processor();
  const auto checked = [&](const std::optional<FrameRegisters>& caller) -> std::optional<UnwindStep> {
    if (!caller || !space.is_code(caller->pc() - 1)) return std::nullopt;
    const UnwindRule* rule = rule_at(caller->pc() - 1, space);
    if (!processor.follows_call(caller->pc(), memory) && (rule == nullptr || !rule->signal_frame) &&
        !processor.caller_of_trampoline(*caller, memory)) {
      return std::nullopt;
    }
    return UnwindStep{caller->sp(), *caller};
  };
  // A call through a bad pointer has run no code yet, and a system call's stub makes no frame.
  if (!frame.in_call && (!space.is_code(frame.pc) || processor.is_at_system_call(frame.pc, memory))) {
    if (auto step = checked(processor.caller_of_frameless(registers, memory))) return step;
  }
  // A library whose file is missing most likely keeps no frame pointer, and its callers would be skipped.
  LoadedModule* loaded = space.module_at(frame.instruction());
  if (loaded != nullptr && loaded->mapping_count > 1 && space.open(*loaded) == nullptr) return std::nullopt;
  return checked(processor.caller_by_frame_pointer(registers, memory));
}

WalkEnd no_way_on(const WalkedFrame& frame, AddressSpace& space) {
  LoadedModule* loaded = space.module_at(frame.instruction());
  if (loaded == nullptr)
    return {StackEnd::broken, fmt::format("no unwind information at {:#x}", frame.pc.value())};
  const std::string_view name = base_name(loaded->path.view());
  return {StackEnd::broken, space.open(*loaded) == nullptr
                                ? fmt::format("{} is missing", name)
                                : fmt::format("no unwind information in {}", name)};
}

}  // namespace

WalkEnd walk_stack(FrameRegisters registers, AddressSpace& space, Memory& memory, const FrameVisitor& visit) {
  bool in_call = false;
  size_t stack_switches = 0;
  for (size_t count = 0; count < limits::frames_per_thread; ++count) {
    WalkedFrame frame{.pc = registers.pc(), .sp = registers.sp(), .in_call = in_call};
    const UnwindRule* rule = rule_at(frame.instruction(), space);
    if (rule != nullptr && registers.sp_is_lower_bound) settle_stack_pointer(*rule, registers, memory);
    const auto interrupted = rule == nullptr || rule->signal_frame
                                 ? registers.processor().caller_of_trampoline(registers, memory)
                                 : std::nullopt;
    const auto step = interrupted       ? UnwindStep{interrupted->sp(), *interrupted}
                      : rule != nullptr ? apply(*rule, registers, memory)
                                        : guess_step(frame, registers, space, memory);
    if (step) frame.cfa = step->cfa;
    frame.signal_trampoline = interrupted || (rule != nullptr && rule->signal_frame);
    if (frame.signal_trampoline) frame.in_call = false;
    visit(frame, registers);

    if (rule != nullptr && rule->outermost) return {};
    if (rule == nullptr && !step) return no_way_on(frame, space);
    if (!step) return {StackEnd::broken, "a register or stack slot that leads to the caller is unknown"};
    if (!step->caller.get(registers.processor().program_counter)) {
      return {StackEnd::broken, fmt::format("the stack cannot be read near {:#x}", frame.cfa.value())};
    }
    registers = step->caller;
    in_call = !frame.signal_trampoline;
    if (in_call && !space.is_code(registers.pc() - 1) &&
        !registers.processor().caller_of_trampoline(registers, memory)) {
      return {StackEnd::broken, fmt::format("the return address {:#x} is not code", registers.pc().value())};
    }
    // Signal handlers and coroutines have stacks of their own, so sp may fall now and then.
    if (registers.sp() <= frame.sp &&
        (registers.pc() == frame.pc || ++stack_switches > limits::stack_switches)) {
      return {StackEnd::broken, "the stack loops"};
    }
  }
  return {StackEnd::truncated, fmt::format("over {} frames", limits::frames_per_thread)};
}

}  // namespace unknot
