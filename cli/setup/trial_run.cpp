#include "cli/setup/trial_run.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "system/descriptor.h"

namespace unknot::limits { inline constexpr size_t trial_output_bytes = 1 << 16; }  // TO-LIMITS: what doctor keeps of a debugger's output

namespace unknot {
namespace {

[[noreturn]] void become(const std::vector<char*>& words, int output) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // Ctrl-C does not reach another session.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execv(words.front(), words.data());
  dprintf(STDERR_FILENO, "%s\n", std::strerror(errno));
  _exit(1);
}

}  // namespace

Result<TrialRun> trial_run(std::vector<std::string> words, std::chrono::duration<double> patience) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  std::array ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  if (child < 0) return fail(fmt::format("cannot start {}: {}", words.front(), std::strerror(errno)));
  if (child == 0) become(pointers, writer.number());
  writer = Descriptor();

  TrialRun run;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!run.ended) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) break;
    pollfd readable{reader.number(), POLLIN};
    if (poll(&readable, 1, static_cast<int>(left.count())) <= 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t count = read(reader.number(), buffer.data(), buffer.size());
    run.ended = count <= 0;
    if (count > 0 && run.output.size() < limits::trial_output_bytes) run.output.append(buffer.data(), count);
  }
  kill(-child, SIGKILL);
  kill(child, SIGKILL);  // It may not have its own group yet.
  waitpid(child, nullptr, 0);
  return run;
}

}  // namespace unknot
