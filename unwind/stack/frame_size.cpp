#include "unwind/stack/frame_size.h"

#include <dwarf.h>

#include "unwind/limits.h"
#include "unwind/stack/x86_64_paths.h"

namespace unknot {
namespace {

// The place after `push %rbp; mov %rsp, %rbp`. Only between those two is the caller's sp two words above
// ours.
std::optional<Address> where_frame_pointer_is_set(Address instruction, AddressSpace& space) {
  LoadedModule* loaded = space.module_at(instruction);
  Module* module = loaded != nullptr ? space.open(*loaded) : nullptr;
  if (module == nullptr || module->file().headers().file.e_machine != EM_X86_64) return std::nullopt;
  uint64_t address = instruction.value() - loaded->bias();
  for (size_t row = 0; row < limits::prologue_search_rows; ++row) {
    const auto& rule = module->unwind_rule(address);
    if (!rule || rule->begin > address) break;
    const Operation& base = rule->cfa.front();
    if (base.code == DW_OP_bregx && base.first == x86_64_processor().stack_pointer &&
        base.second == 2 * sizeof(Address))
      return Address(rule->end + loaded->bias());
    address = rule->begin - 1;
  }
  return std::nullopt;
}

}  // namespace

FrameSize frame_size_at(const WalkedFrame& frame, AddressSpace& space, Memory& memory) {
  const auto start = where_frame_pointer_is_set(frame.instruction(), space);
  if (!start) return {};
  const auto depth_of = [](const std::optional<x86_64::Path>& path) -> std::optional<uint64_t> {
    const x86_64::Value sp = path ? path->registers[x86_64::rsp] : x86_64::Value();
    return sp.is_sum() && sp.base == x86_64::rsp && sp.offset <= 0 ? std::optional(-sp.offset) : std::nullopt;
  };
  const x86_64::Path from(*start, false);
  if (const auto exact = depth_of(x86_64::path_to(frame.pc, memory, from))) return {exact};
  return {.at_least = depth_of(x86_64::path_through_prologue(memory, from)).value_or(0)};
}

}  // namespace unknot
