#include "system/open_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "system/credentials.h"
#include "system/descriptor.h"
#include "system/limits.h"

namespace unknot {
namespace {

// "1: FLOCK  ADVISORY  WRITE 4242 08:01:4711 0 EOF"
std::optional<FileLock> parse_lock(std::string_view line) {
  std::array<std::string_view, 8> words;
  for (auto& word : words) word = take_field(line);
  const auto& [ordinal, kind, advisory, mode, taker, file, first, last] = words;
  if (last.empty() || (kind != "FLOCK" && kind != "POSIX" && kind != "OFDLCK")) return std::nullopt;
  using enum FileLock::Kind;
  return FileLock{.kind = kind == "FLOCK"   ? flock
                          : kind == "POSIX" ? posix
                                            : open_file,
                  .exclusive = mode == "WRITE",
                  .first = parse_number<int64_t>(first).value_or(0),
                  .last = parse_number<int64_t>(last).value_or(INT64_MAX),
                  .taker = std::max<ProcessId>(parse_number<ProcessId>(taker).value_or(0), 0)};
}

void read_info(std::string_view info, OpenFile& file) {
  while (!info.empty()) {
    std::string_view line = take_line(info);
    const std::string_view key = take_field(line);
    if (key == "flags:") {
      const int flags = parse_number<int>(take_field(line), 8).value_or(O_PATH);
      file.readable = (flags & O_PATH) == 0 && (flags & O_ACCMODE) != O_WRONLY;
      file.writable = (flags & O_PATH) == 0 && (flags & O_ACCMODE) != O_RDONLY;
    } else if (key == "lock:") {
      if (const auto lock = parse_lock(line)) file.locks.push_back(*lock);
    } else if (key == "tfd:") {
      if (const auto watched = parse_number<int>(take_field(line))) file.watched.push_back(*watched);
    }
  }
}

std::string socket_protocol(const std::string& path) {
  std::array<char, 64> name{};
  return getxattr(path.c_str(), "system.sockprotoname", name.data(), name.size() - 1) > 0 ? name.data() : "";
}

}  // namespace

std::optional<OpenFile> describe_descriptor(const ProcFiles& files, ProcessId process, int number) {
  const std::string link = fmt::format("fd/{}", number);
  auto name = files.link(process, link);
  if (!name) {
    process = files.living_thread(process).value_or(process);
    name = files.link(process, link);
  }
  if (!name) return std::nullopt;
  OpenFile file{.name = *std::move(name)};
  read_info(files.read(process, fmt::format("fdinfo/{}", number)).value_or(""), file);
  const std::string path = files.path(process, link);
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0) return file;
  file.inode = status.stx_ino;
  if (S_ISFIFO(status.stx_mode)) file.kind = OpenFile::Kind::pipe;
  if (S_ISSOCK(status.stx_mode)) {
    file.kind = OpenFile::Kind::socket;
    file.protocol = socket_protocol(path);
  }
  return file;
}

std::vector<DescriptorEntry> list_descriptors(const ProcFiles& files) {
  std::vector<DescriptorEntry> entries;
  size_t looked_at = 0;
  for (const ProcessId process : files.processes()) {
    if (process == getpid()) continue;
    ProcessId folder = process;
    std::vector<int64_t> numbers = files.numbers_in(process, "fd");
    if (numbers.empty()) {
      folder = files.living_thread(process).value_or(process);
      if (folder != process) numbers = files.numbers_in(folder, "fd");
    }
    // With a part of the list, the one process that can end a wait might be missed.
    looked_at += numbers.size();
    if (looked_at > limits::scanned_descriptors) return {};
    for (const int64_t number : numbers) {
      auto name = files.link(folder, fmt::format("fd/{}", number));
      if (name && (name->starts_with('/') || name->starts_with("pipe:") || name->starts_with("socket:")))
        entries.push_back({process, static_cast<int>(number), *std::move(name)});
    }
  }
  return entries;
}

// The process has this end open already, so nobody can tell that it is open once more. No data moves.
bool is_pipe_blocked(const ProcFiles& files, ProcessId process, int number, bool writing) {
  const std::string path =
      files.path(files.living_thread(process).value_or(process), fmt::format("fd/{}", number));
  // The number may stand for anything by now, and for a file that the process could not open.
  const Descriptor place(open(path.c_str(), O_PATH | O_CLOEXEC));
  const auto theirs = Credentials::in_status(files.read(process, "status").value_or(""));
  struct stat status{};
  if (!place || !theirs || fstat(place.number(), &status) != 0 || !S_ISFIFO(status.st_mode)) return false;
  // A pipe without a name keeps its maker as its owner, also after that has dropped its rights.
  struct statfs where{};
  std::optional<ActingAs> acting;
  if (fstatfs(place.number(), &where) != 0 || where.f_type != PIPEFS_MAGIC) acting.emplace(*theirs);
  const Descriptor end(
      open(place.path().c_str(), (writing ? O_WRONLY : O_RDONLY) | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  pollfd asked{.fd = end.number(), .events = static_cast<short>(writing ? POLLOUT : POLLIN)};
  return end && poll(&asked, 1, 0) == 0;
}

// /proc does not show a socket's options, so this borrows its descriptor.
std::optional<bool> has_socket_timeout(ProcessId process, int number, bool sending) {
  const Descriptor owner(static_cast<int>(syscall(__NR_pidfd_open, static_cast<pid_t>(process), 0)));
  const Descriptor socket(static_cast<int>(syscall(__NR_pidfd_getfd, owner.number(), number, 0)));
  timeval timeout{};
  socklen_t size = sizeof timeout;
  if (getsockopt(socket.number(), SOL_SOCKET, sending ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout, &size) != 0)
    return std::nullopt;
  return timeout.tv_sec != 0 || timeout.tv_usec != 0;
}

}  // namespace unknot
