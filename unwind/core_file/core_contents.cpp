#include "unwind/core_file/core_contents.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace unknot {
namespace {

struct CoreSignal {
  int number;
  std::string_view name;
  bool has_fault_address;
};

// Any other is from the debugger that wrote the core. x86-64 and AArch64 number them alike.
constexpr std::array<CoreSignal, 10> core_signals{{{SIGQUIT, "SIGQUIT", false},
                                                   {SIGILL, "SIGILL", true},
                                                   {SIGTRAP, "SIGTRAP", false},
                                                   {SIGABRT, "SIGABRT", false},
                                                   {SIGBUS, "SIGBUS", true},
                                                   {SIGFPE, "SIGFPE", true},
                                                   {SIGSEGV, "SIGSEGV", true},
                                                   {SIGXCPU, "SIGXCPU", false},
                                                   {SIGXFSZ, "SIGXFSZ", false},
                                                   {SIGSYS, "SIGSYS", false}}};

}  // namespace

std::optional<Signal> fatal_signal(int number, ThreadId thread, std::optional<int> code, uint64_t detail) {
  const auto* known = std::ranges::find(core_signals, number, &CoreSignal::number);
  if (known == core_signals.end()) return std::nullopt;
  Signal signal{.name = Text(known->name), .code = code, .tid = thread};
  if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE) signal.sender = static_cast<int32_t>(detail);
  // With SI_KERNEL, as for a pointer outside the address space, the processor tells no address.
  if (code > 0 && code != SI_KERNEL && known->has_fault_address) signal.fault_address = Address(detail);
  return signal;
}

tl::unexpected<Error> foreign_core(const std::string& path, std::string_view kind) {
  return fail(
      fmt::format("{} is a core of {}, and unknot reads those of Linux on x86-64 and AArch64", path, kind),
      "Open it in a debugger for its processor, and give unknot the text of its backtraces.");
}

}  // namespace unknot
