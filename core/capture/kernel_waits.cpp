#include "core/capture/kernel_waits.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/scan.h"
#include "core/python/limits.h"
#include "core/target/system_calls.h"

namespace unknot {
namespace {

// Linux's values, which need not be those of the system that reads a core.
constexpr uint64_t no_hang = 1;              // WNOHANG
constexpr uint64_t clone_vfork = 0x4000;     // CLONE_VFORK
constexpr size_t select_descriptors = 1024;  // FD_SETSIZE

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

int as_int(uint64_t argument) { return static_cast<int>(argument); }

bool waits_for_child(std::string_view name, const SystemCall& call, const std::optional<KernelState>& state) {
  if (name == "wait4") return (call.arguments[2] & no_hang) == 0;
  if (name == "waitid") return (call.arguments[3] & no_hang) == 0;
  if (name == "clone") return (call.arguments[0] & clone_vfork) != 0;
  return name == "vfork" || (name == "clone3" && state && state->state == 'D');
}

// The index of the argument that is the call's path.
std::optional<size_t> path_argument(std::string_view name) {
  if (is_one_of(name, {"open", "creat", "stat", "lstat", "access", "statfs", "truncate", "rename", "mkdir",
                       "rmdir", "unlink", "readlink", "execve"}))
    return 0;
  if (is_one_of(name, {"openat", "openat2", "newfstatat", "statx", "faccessat", "faccessat2", "mkdirat",
                       "unlinkat", "renameat", "renameat2", "readlinkat"}))
    return 1;
  return std::nullopt;
}

}  // namespace

std::optional<Wait> KernelWaits::of(const CopiedThread& thread) {
  const auto& [native, kernel] = thread;
  const auto call = native.registers ? native.registers->system_call
                    : kernel         ? kernel->system_call
                                     : std::nullopt;
  auto wait = call ? of(*call, kernel) : std::nullopt;
  if (!wait || wait->kind != WaitKind::socket || !native.registers) return wait;
  const bool sends = contains_any(name_of(*call), {"send", "write", "connect"});
  // A wait that may have a timeout proves nothing.
  wait->timed = native.left_asleep
                    ? system_.socket_has_timeout(process_, as_int(call->arguments[0]), sends).value_or(true)
                    : native.registers->call_is_interrupted;
  return wait;
}

std::optional<Wait> KernelWaits::of(const SystemCall& call, const std::optional<KernelState>& state) {
  auto wait = of_call(call, state);
  // A busy thread passes through such calls all the time.
  const bool passing = wait && wait->kind == WaitKind::file && state && state->state == 'R';
  return passing ? std::nullopt : wait;
}

std::optional<Wait> KernelWaits::of_call(const SystemCall& call, const std::optional<KernelState>& state) {
  using enum WaitKind;
  const std::string_view name = name_of(call);
  const auto& arguments = call.arguments;
  const int descriptor = as_int(arguments[0]);
  if (name.empty() || name == "futex") return std::nullopt;
  if (waits_for_child(name, call, state)) return Wait{.kind = child};
  if (is_one_of(name, {"nanosleep", "clock_nanosleep"})) return Wait{.kind = sleep, .timed = true};
  if (is_one_of(name, {"pause", "rt_sigsuspend"})) return Wait{.kind = signal};
  if (name == "rt_sigtimedwait") return Wait{.kind = signal, .timed = arguments[2] != 0};
  if (is_one_of(name, {"read", "readv"})) return on_descriptor(descriptor, pipe_read, file);
  if (is_one_of(name, {"write", "writev"})) return on_descriptor(descriptor, pipe_write, file);
  if (is_one_of(name, {"connect", "accept", "accept4"}) || name.starts_with("recv") ||
      name.starts_with("send"))
    return on_descriptor(descriptor, file, name == "sendfile" ? file : socket);
  if (name == "flock" || (name == "fcntl" && (as_int(arguments[1]) == set_lock_waiting ||
                                              as_int(arguments[1]) == set_open_file_lock_waiting))) {
    return Wait{.kind = file_lock, .name = on_descriptor(descriptor, file, file).name};
  }
  if (is_one_of(name, {"poll", "ppoll"})) {
    const bool timed = name == "poll" ? as_int(arguments[2]) >= 0 : arguments[2] != 0;
    return on_several(static_cast<uint32_t>(arguments[1]), memory_.read<int>(Address(arguments[0])), timed);
  }
  if (is_one_of(name, {"select", "pselect6"})) return in_select(call);
  if (name.starts_with("epoll_")) {
    const bool timed = name == "epoll_pwait2" ? arguments[3] != 0 : as_int(arguments[3]) >= 0;
    const auto set = system_.open_file(process_, descriptor);
    if (!set || set->watched.empty()) return Wait{.kind = poll, .timed = timed};
    return on_several(set->watched.size(), set->watched.front(), timed);
  }
  if (const auto index = path_argument(name)) {
    const std::string path =
        memory_.read_c_string(Address(arguments[*index]), limits::name_length).value_or("");
    // fstat is newfstatat with an empty path.
    return path.empty() && index == 1 ? on_descriptor(descriptor, file, file)
                                      : Wait{.kind = file, .name = Text(path)};
  }
  if (name.starts_with("pread") || name.starts_with("pwrite") ||
      is_one_of(name, {"fstat", "fsync", "fdatasync", "ftruncate", "fallocate", "getdents64", "ioctl"}))
    return on_descriptor(descriptor, file, file);
  return std::nullopt;
}

Wait KernelWaits::on_descriptor(int number, WaitKind if_pipe, WaitKind if_unknown) {
  const auto file = system_.open_file(process_, number);
  Wait wait{.kind = if_unknown, .name = Text(name_of_file(number, file))};
  if (file && file->kind == OpenFile::Kind::pipe) wait.kind = if_pipe;
  if (file && file->kind == OpenFile::Kind::socket) wait.kind = WaitKind::socket;
  return wait;
}

Wait KernelWaits::on_several(size_t count, std::optional<int> only, bool timed) {
  if (count == 0) return {.kind = timed ? WaitKind::sleep : WaitKind::signal, .timed = timed};
  Wait wait{.kind = WaitKind::poll, .timed = timed};
  if (count > 1) wait.name = Text(fmt::format("{} descriptors", count));
  if (count > 1 || !only) return wait;
  // A live process may have left the call since, and freed its list.
  if (*only < 0 || (!system_.open_file(process_, *only) && system_.process_status(process_))) return wait;
  const Wait one = on_descriptor(*only, WaitKind::file, WaitKind::file);
  wait.name = one.kind == WaitKind::socket ? Text("socket " + one.name.str()) : one.name;
  return wait;
}

Wait KernelWaits::in_select(const SystemCall& call) {
  const bool timed = call.arguments[4] != 0;
  const size_t bits = static_cast<uint32_t>(call.arguments[0]);
  if (bits > select_descriptors) return {.kind = WaitKind::poll, .timed = timed};
  std::vector<bool> asked(bits);
  for (const uint64_t set : std::span(call.arguments).subspan(1, 3)) {
    if (set == 0 || bits == 0) continue;
    const auto bytes = memory_.read_bytes(Address(set), (bits + 7) / 8);
    if (!bytes) return {.kind = WaitKind::poll, .timed = timed};
    for (size_t bit = 0; bit < bits; ++bit) {
      if ((static_cast<uint8_t>((*bytes)[bit / 8]) >> (bit % 8) & 1) != 0) asked[bit] = true;
    }
  }
  return on_several(static_cast<size_t>(std::count(asked.begin(), asked.end(), true)),
                    static_cast<int>(std::find(asked.begin(), asked.end(), true) - asked.begin()), timed);
}

std::string KernelWaits::name_of_file(int number, const std::optional<OpenFile>& file) {
  if (file && file->kind != OpenFile::Kind::socket) return file->name;
  if (file) {
    const auto [table, is_new] = sockets_.try_emplace(file->protocol);
    if (is_new) table->second = system_.socket_addresses(process_, file->protocol);
    if (const auto found = table->second.find(file->inode); found != table->second.end())
      return found->second;
  }
  return fmt::format("descriptor {}", number);
}

}  // namespace unknot
