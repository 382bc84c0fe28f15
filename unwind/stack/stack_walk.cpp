#include "unwind/stack/stack_walk.h"

#include <fmt/core.h>

#include "core/base/file.h"
#include "core/capture/limits.h"
#include "core/python/limits.h"
#include "unwind/limits.h"
#include "unwind/stack/derived_rule.h"
#include "unwind/stack/frame_size.h"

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
bool is_plausible(const FrameRegisters& caller, AddressSpace& space, Memory& memory) {
  if (!space.is_code(caller.pc() - 1)) return false;
  const UnwindRule* rule = rule_at(caller.pc() - 1, space);
  return caller.processor().follows_call(caller.pc(), memory) || (rule != nullptr && rule->signal_frame) ||
         caller.processor().caller_of_trampoline(caller, memory);
}

// For code without tables. A recursion meets the same few places again and again.
class DerivedRules {
 public:
  DerivedRules(AddressSpace& space, Memory& memory) : space_(space), memory_(memory) {}

  const UnwindRule* rule_for(const WalkedFrame& frame, const FrameRegisters& registers) {
    if (registers.processor().caller_of_trampoline(registers, memory_)) return nullptr;
    if (known_.size() >= limits::derived_rules && !known_.contains(frame.instruction())) return nullptr;
    const auto [entry, is_new] = known_.try_emplace(frame.instruction());
    auto& rule = entry->second;
    if (is_new) rule = derive_unwind_rule(registers, frame.in_call, space_, memory_);
    const auto step = rule ? apply(*rule, registers, memory_) : std::nullopt;
    const bool leads_on = step && step->cfa >= frame.sp && is_plausible(step->caller, space_, memory_);
    return leads_on || (step && rule->outermost) ? &*rule : nullptr;
  }

 private:
  AddressSpace& space_;
  Memory& memory_;
  std::unordered_map<Address, std::optional<UnwindRule>> known_;
};

std::optional<UnwindStep> guess_step(const WalkedFrame& frame, const FrameRegisters& registers,
                                     AddressSpace& space, Memory& memory) {
  const Processor& processor = registers.processor();
  const auto checked = [&](const std::optional<FrameRegisters>& caller) -> std::optional<UnwindStep> {
    if (!caller || !is_plausible(*caller, space, memory)) return std::nullopt;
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

// The loader's entry has no table. Its stack is still as the kernel made it: argc, and as many arguments.
bool is_at_arguments(Address sp, Memory& memory) {
  const uint64_t count = memory.read<uint64_t>(sp).value_or(0);
  const Address end = sp + (count + 1) * sizeof(Address);
  const auto is_argument = [&](Address slot) { return memory.follow(slot) - end < limits::stack_bytes; };
  return count - 1 < limits::stack_bytes && memory.read<Address>(end) == Address() &&
         is_argument(sp + sizeof(Address)) && is_argument(end - sizeof(Address));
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

WalkEnd walk_from(FrameRegisters registers, bool in_call, AddressSpace& space, Memory& memory,
                  const FrameVisitor& visit);

// The kernel does not tell a sleeping thread's frame pointer, so a frame that needs it before any callee has
// saved it must find it. Mostly the function's code says how far above sp it is. Otherwise it is the lowest
// place that leads to a return address, and from there to the very start of the thread.
std::optional<UnwindStep> step_without_frame_pointer(const WalkedFrame& frame, const UnwindRule* rule,
                                                     FrameRegisters registers, AddressSpace& space,
                                                     Memory& memory) {
  const Processor& processor = registers.processor();
  const bool rule_needs_it = rule != nullptr && !apply(*rule, registers, memory);
  const auto step_with = [&](Address pointer) -> std::optional<UnwindStep> {
    registers.set(processor.frame_pointer, pointer.value());
    auto step = rule_needs_it ? apply(*rule, registers, memory) : std::nullopt;
    if (const auto caller =
            rule_needs_it ? std::nullopt : processor.caller_by_frame_pointer(registers, memory))
      step = {caller->sp(), *caller};
    return step && step->cfa > frame.sp && is_plausible(step->caller, space, memory) ? step : std::nullopt;
  };
  const FrameSize size = rule_needs_it ? frame_size_at(frame, space, memory) : FrameSize();
  if (const auto step = size.exact ? step_with(frame.sp + *size.exact) : std::nullopt) return step;
  size_t walked = 0;
  for (uint64_t depth = size.at_least; depth < limits::frame_search_bytes; depth += sizeof(Address)) {
    if (walked >= limits::frame_search_frames || !memory.read<Address>(frame.sp + depth)) break;
    const auto step = step_with(frame.sp + depth);
    if (!step || !step->caller.get(processor.frame_pointer)) continue;
    const auto count = [&](const WalkedFrame&, const FrameRegisters&) { ++walked; };
    if (walk_from(step->caller, true, space, memory, count).end == StackEnd::complete) return step;
  }
  return std::nullopt;
}

WalkEnd walk_from(FrameRegisters registers, bool in_call, AddressSpace& space, Memory& memory,
                  const FrameVisitor& visit) {
  const Processor& processor = registers.processor();
  const bool lacks_frame_pointer = !registers.get(processor.frame_pointer);
  size_t stack_switches = 0;
  DerivedRules derived(space, memory);
  for (size_t count = 0; count < limits::frames_per_thread; ++count) {
    WalkedFrame frame{.pc = registers.pc(), .sp = registers.sp(), .in_call = in_call};
    const UnwindRule* rule = rule_at(frame.instruction(), space);
    if (rule == nullptr) rule = derived.rule_for(frame, registers);
    if (rule != nullptr && registers.sp_is_lower_bound) settle_stack_pointer(*rule, registers, memory);
    const auto interrupted = rule == nullptr || rule->signal_frame
                                 ? processor.caller_of_trampoline(registers, memory)
                                 : std::nullopt;
    auto step = interrupted       ? UnwindStep{interrupted->sp(), *interrupted}
                : rule != nullptr ? apply(*rule, registers, memory)
                                  : guess_step(frame, registers, space, memory);
    const bool is_lost = (!step || !step->caller.get(processor.program_counter)) &&
                         (rule != nullptr ? !rule->outermost : !is_at_arguments(frame.sp, memory));
    if (is_lost && lacks_frame_pointer && !registers.get(processor.frame_pointer))
      step = step_without_frame_pointer(frame, rule, registers, space, memory);
    if (step) frame.cfa = step->cfa;
    frame.signal_trampoline = interrupted || (rule != nullptr && rule->signal_frame);
    if (frame.signal_trampoline) frame.in_call = false;
    visit(frame, registers);

    if (rule != nullptr && rule->outermost) return {};
    if (rule == nullptr && !step)
      return is_at_arguments(frame.sp, memory) ? WalkEnd() : no_way_on(frame, space);
    if (!step) return {StackEnd::broken, "a register or stack slot that leads to the caller is unknown"};
    if (!step->caller.get(processor.program_counter)) {
      return {StackEnd::broken, fmt::format("the stack cannot be read near {:#x}", frame.cfa.value())};
    }
    registers = step->caller;
    in_call = !frame.signal_trampoline;
    if (in_call && !space.is_code(registers.pc() - 1) && !processor.caller_of_trampoline(registers, memory)) {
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

}  // namespace

WalkEnd walk_stack(FrameRegisters registers, AddressSpace& space, Memory& memory, const FrameVisitor& visit) {
  return walk_from(registers, false, space, memory, visit);
}

}  // namespace unknot
