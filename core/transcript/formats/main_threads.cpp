#include "core/transcript/formats/main_threads.h"

#include <algorithm>
#include <utility>

#include "core/snapshot/limits.h"

namespace unknot::transcript {
namespace {

bool is_main(const Thread& thread) { return thread.name == "MainThread"; }

// Headers with nothing between them share the stack below.
void share_stacks(std::vector<Thread>& threads) {
  for (size_t i = threads.size() - 1; i-- > 0;) {
    if (is_main(threads[i]) && is_main(threads[i + 1]) && threads[i].stack.frames().empty())
      threads[i].stack = threads[i + 1].stack;
  }
}

}  // namespace

std::vector<Process> split_at_main_threads(std::vector<Process> processes) {
  std::vector<Process> parts;
  for (Process& process : processes) {
    const auto count = static_cast<size_t>(std::ranges::count_if(process.threads, is_main));
    // A debugger shows the kernel's names, which threads inherit, and numbers the threads of one process.
    const bool is_one =
        process.pid || process.rank || process.signal || count < 2 ||
        std::ranges::any_of(
            process.threads, [](const Thread& thread) { return thread.number && thread.tid; });
    if (is_one || parts.size() + count > limits::written_processes) {
      parts.push_back(std::move(process));
      continue;
    }
    std::vector<Thread> threads = std::exchange(process.threads, {});
    share_stacks(threads);
    parts.push_back(process);
    for (bool has_main = false; Thread & thread : threads) {
      if (is_main(thread) && std::exchange(has_main, true)) parts.push_back(process);
      if (is_main(thread)) parts.back().pid = thread.tid;
      parts.back().threads.push_back(std::move(thread));
    }
  }
  return parts;
}

}  // namespace unknot::transcript
