#include "unwind/unwinding_target.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "core/target/page_cache.h"

namespace unknot {
namespace {

using Lookup = std::pair<Module*, std::vector<uint64_t>>;

// Two at a time: a few large modules make up most of the work, and the machine belongs to the target.
void look_up_all(std::vector<Lookup> lookups) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < lookups.size(); index = next++) {
      lookups[index].first->look_up(std::move(lookups[index].second));
    }
  };
  auto second = std::async(std::launch::async | std::launch::deferred, work);
  work();
  second.get();
}

}  // namespace

UnwindingTarget::UnwindingTarget()
    : space_([this](const LoadedModule& module) { return open_module(module); }) {}

void UnwindingTarget::set_registers(std::unordered_map<ThreadId, FrameRegisters> registers) {
  registers_ = std::move(registers);
  forget_names();
}

void UnwindingTarget::forget_names() {
  walks_.clear();
  named_.clear();
  recalled_thread_.reset();
}

UnwindingTarget::Walk UnwindingTarget::walk(const FrameRegisters& registers, Memory& stack) {
  Walk walk;
  walk.end = walk_stack(registers, space_, stack, [&](const WalkedFrame& frame, const FrameRegisters&) {
    walk.frames.push_back(frame);
  });
  return walk;
}

// Walking is cheap, and naming is cheapest for all addresses at once.
void UnwindingTarget::walk_all_threads() {
  std::vector<const Walk*> all;
  for (const auto& [thread, registers] : registers_) {
    PageCache stack(*this);
    all.push_back(&(walks_[thread] = walk(registers, stack)));
  }
  look_up_names(all);
}

void UnwindingTarget::look_up_names(std::span<const Walk* const> walks) {
  std::vector<Address> unnamed;
  for (const Walk* walk : walks) {
    for (const WalkedFrame& frame : walk->frames) {
      if (named_.try_emplace(frame.instruction()).second) unnamed.push_back(frame.instruction());
    }
  }
  if (unnamed.empty()) return;
  std::unordered_map<Module*, std::vector<uint64_t>> wanted;
  for (const Address instruction : unnamed) {
    LoadedModule* loaded = space_.module_at(instruction);
    Module* module = loaded != nullptr ? space_.open(*loaded) : nullptr;
    if (module != nullptr) wanted[module].push_back(instruction.value() - loaded->bias());
  }
  look_up_all({wanted.begin(), wanted.end()});
  for (const Address instruction : unnamed) named_[instruction] = frames_at(instruction);
}

std::vector<NativeFrame> UnwindingTarget::frames_at(Address instruction) {
  LoadedModule* loaded = space_.module_at(instruction);
  if (loaded == nullptr) return {NativeFrame{}};
  const NativeFrame nameless{.module = loaded->path, .module_offset = instruction - loaded->base()};
  Module* module = space_.open(*loaded);
  if (module == nullptr) return {nameless};
  std::vector<NativeFrame> frames;
  for (const SourcePlace& place : module->places_at(instruction.value() - loaded->bias())) {
    NativeFrame& frame = frames.emplace_back(nameless);
    frame.symbol = Text(place.function);
    frame.file = Text(place.file);
    frame.line = place.line;
    frame.inlined = true;
  }
  frames.back().inlined = false;
  return frames;
}

std::vector<Address> UnwindingTarget::walked_instructions(ThreadId thread) {
  if (walks_.empty()) walk_all_threads();
  std::vector<Address> instructions;
  for (const WalkedFrame& frame : walks_.at(thread).frames) instructions.push_back(frame.instruction());
  return instructions;
}

Text UnwindingTarget::mapped_file(Address address) {
  const Mapping* mapping = space_.mapping_at(address);
  return mapping != nullptr && mapping->path.starts_with('/') ? Text(mapping->path) : Text();
}

std::optional<Symbol> UnwindingTarget::find_symbol_beside(std::string_view name, Address address) {
  LoadedModule* loaded = space_.module_at(address);
  Module* module = loaded != nullptr ? space_.open(*loaded) : nullptr;
  const auto own = module != nullptr ? module->private_address(name, true) : std::nullopt;
  return own ? std::optional(Symbol{Text(name), Address(*own + loaded->bias()), loaded->path}) : std::nullopt;
}

std::vector<Text> UnwindingTarget::functions_starting_with(std::string_view prefix, Address address) {
  LoadedModule* loaded = space_.module_at(address);
  Module* module = loaded != nullptr ? space_.open(*loaded) : nullptr;
  if (module == nullptr) return {};
  std::vector<Text> names;
  for (const std::string& name : module->names_starting_with(prefix)) names.emplace_back(name);
  return names;
}

std::vector<AddressRange> UnwindingTarget::program_variables() {
  LoadedModule* loaded = space_.executable();
  Module* module = loaded != nullptr ? space_.open(*loaded) : nullptr;
  if (module == nullptr) return {};
  constexpr size_t most = 4;  // Linkers make one or two.
  std::vector<AddressRange> ranges;
  for (const Elf64_Phdr& segment : module->file().headers().segments) {
    const Address start(segment.p_vaddr + loaded->bias());
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && ranges.size() < most)
      ranges.push_back({start, start + segment.p_memsz});
  }
  return ranges;
}

NativeStack UnwindingTarget::unwind(ThreadId thread) {
  if (!registers_.contains(thread))
    return {.end = StackEnd::unavailable, .end_reason = Text(why_unavailable(thread))};
  if (walks_.empty()) walk_all_threads();
  return named(walks_.at(thread));
}

NativeStack UnwindingTarget::named(const Walk& walk) const {
  NativeStack stack{.end = walk.end.end, .end_reason = Text(walk.end.reason)};
  stack.frames.reserve(walk.frames.size());
  for (const WalkedFrame& walked : walk.frames) {
    for (NativeFrame frame : named_.at(walked.instruction())) {
      frame.pc = walked.pc;
      frame.sp = walked.sp;
      frame.cfa = walked.cfa;
      frame.signal_trampoline = walked.signal_trampoline;
      if (frame.module_offset) *frame.module_offset += walked.pc - walked.instruction();
      stack.frames.push_back(frame);
    }
  }
  return stack;
}

// Few callers need these, so they are not kept: the stack is walked again.
std::vector<uint64_t> UnwindingTarget::saved_registers(ThreadId thread, size_t frame) {
  if (!registers_.contains(thread)) return {};
  if (walks_.empty()) walk_all_threads();
  if (std::exchange(recalled_thread_, thread) != thread) {
    recalled_.clear();
    PageCache stack(*this);
    walk_stack(registers_.at(thread), space_, stack,
               [&](const WalkedFrame& walked, const FrameRegisters& registers) {
                 const auto named = named_.find(walked.instruction());
                 recalled_.insert(recalled_.end(), named != named_.end() ? named->second.size() : 1,
                                  registers);
               });
  }
  std::vector<uint64_t> values;
  if (frame >= recalled_.size()) return values;
  for (const size_t number : recalled_[frame].processor().callee_saved) {
    if (const auto value = recalled_[frame].get(number)) values.push_back(*value);
  }
  return values;
}

}  // namespace unknot
