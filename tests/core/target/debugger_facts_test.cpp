#include "core/target/debugger_facts.h"

#include <catch2/catch.hpp>
#include <cstring>
#include <map>

namespace unknot {
namespace {

DebuggerFrame known(uint64_t sp) {
  return {{.pc = Address(0x1000), .sp = Address(sp), .module = Text("a.so")}};
}
DebuggerFrame unknown(uint64_t sp) { return {{.pc = Address(0x77), .sp = Address(sp)}}; }

std::vector<std::pair<uint64_t, uint64_t>> ranges_of(const NativeStack& stack) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  ranges.reserve(stack.frames.size());
  for (const NativeFrame& frame : stack.frames) ranges.emplace_back(frame.sp.value(), frame.cfa.value());
  return ranges;
}

TEST_CASE("an inlined frame shares its host's slots, and a tail call has none") {
  DebuggerFrame inlined = known(0);
  inlined.frame.inlined = true;
  DebuggerFrame tail_call = known(0);
  tail_call.tail_call = true;
  const auto stack =
      place_frames({known(16), inlined, known(48), tail_call, known(96)}, StackEnd::complete, {});
  CHECK(ranges_of(stack) == decltype(ranges_of(stack)){{16, 48}, {48, 96}, {48, 96}, {96, 96}, {96, 0}});
}

TEST_CASE("the callers of unknown code count only if they are sound") {
  const auto kept = [](const std::vector<DebuggerFrame>& frames, StackEnd end) {
    return place_frames(frames, end, {}).frames.size();
  };
  CHECK(kept({known(16), unknown(32), known(64)}, StackEnd::complete) == 3);
  CHECK(kept({known(16), unknown(32), known(64)}, StackEnd::broken) == 2);
  CHECK(kept({known(16), unknown(32), known(40)}, StackEnd::complete) == 2);
  CHECK(kept({unknown(8), known(16), known(32)}, StackEnd::broken) == 3);
}

TEST_CASE("a system call takes its fourth argument from r10, and a function from rcx") {
  std::map<std::string_view, uint64_t> values{{"orig_rax", 202}, {"rdi", 1}, {"rsi", 2},
                                              {"rdx", 3},        {"rcx", 4}, {"r10", 10},
                                              {"r8", 5},         {"r9", 6},  {"fs_base", 7}};
  values["rax"] = static_cast<uint64_t>(-512);  // Interrupted.
  const auto registers = [&] {
    return thread_registers({}, {}, [&](std::string_view name) { return values.at(name); });
  };
  CHECK(registers().system_call == SystemCall{202, {1, 2, 3, 10, 5, 6}});
  CHECK(registers().call_arguments == std::array<uint64_t, 6>{1, 2, 3, 4, 5, 6});
  CHECK(registers().thread_pointer == Address(7));
  values["rax"] = 0;
  CHECK_FALSE(registers().system_call);
  values["orig_rax"] = ~uint64_t{0};
  CHECK_FALSE(registers().system_call);
}

TEST_CASE("on AArch64 the system call is told from the instruction at the pc") {
  struct Code final : Memory {
    size_t read_some(Address address, std::span<std::byte> buffer) override {
      const uint32_t instruction = address == Address(0x1000) ? 0xD4000001 : 0xD503201F;  // svc #0, nop
      if (buffer.size() != sizeof instruction) return 0;
      std::memcpy(buffer.data(), &instruction, sizeof instruction);
      return sizeof instruction;
    }
  } code;
  const std::map<std::string_view, uint64_t> values{{"x0", 1}, {"x1", 2}, {"x5", 6}, {"x8", 98}, {"x19", 19}};
  const auto value_of = [&](std::string_view name) {
    return values.contains(name) ? std::optional(values.at(name)) : std::nullopt;
  };
  const auto at = [&](uint64_t pc) {
    return thread_registers(Architecture::aarch64, Address(pc), Address(0x8000), value_of, code);
  };
  CHECK(at(0x1000).system_call == SystemCall{202, {1, 2, 0, 0, 0, 6}});
  CHECK(at(0x1000).sp == Address(0x8000));
  CHECK_FALSE(at(0x2000).system_call);
  CHECK(at(0x2000).call_arguments == std::array<uint64_t, 6>{1, 2, 0, 0, 0, 6});
  CHECK(known_saved_registers(Architecture::aarch64, value_of) == std::vector<uint64_t>{19});
}

}  // namespace
}  // namespace unknot
