#include "core/capture/counterparts.h"

#include <algorithm>
#include <set>

#include "core/target/system_calls.h"

namespace unknot {
namespace {

// Linux's struct flock.
struct LockArgument {
  int16_t type;
  int16_t whence;
  int64_t start;
  int64_t length;
};

// Missing if the range is relative to a position that we do not know.
std::optional<FileLock> requested_lock(const SystemCall& call, Memory& memory) {
  constexpr uint64_t flock_exclusive = 2;  // LOCK_EX
  constexpr int16_t write_lock = 1;        // F_WRLCK
  constexpr int16_t from_position = 1;     // SEEK_CUR
  if (name_of(call) == "flock") return FileLock{.exclusive = (call.arguments[1] & flock_exclusive) != 0};
  const auto asked = memory.read<LockArgument>(Address(call.arguments[2]));
  if (!asked || asked->start < 0 || asked->length < 0 || asked->length > INT64_MAX - asked->start)
    return std::nullopt;
  // lockf(3) asks from the position on, and with no length that meets every lock on a whole file.
  const bool to_end = asked->whence == from_position && asked->length == 0;
  if (asked->whence != 0 && !to_end) return std::nullopt;
  return FileLock{.kind = static_cast<int>(call.arguments[1]) == set_lock_waiting ? FileLock::Kind::posix
                                                                                  : FileLock::Kind::open_file,
                  .exclusive = asked->type == write_lock,
                  .first = to_end ? INT64_MAX : asked->start,
                  .last = asked->length == 0 ? INT64_MAX : asked->start + asked->length - 1};
}

bool conflict(const FileLock& asked, const FileLock& held) {
  return (asked.kind == FileLock::Kind::flock) == (held.kind == FileLock::Kind::flock) &&
         (asked.exclusive || held.exclusive) && asked.first <= held.last && held.first <= asked.last;
}

std::vector<Releaser> releasers_among(const std::set<ProcessId>& processes, ProcessId own, Releaser each) {
  std::vector<Releaser> releasers;
  for (const ProcessId process : processes) {
    each.pid = process != own ? std::optional(process) : std::nullopt;
    releasers.push_back(each);
  }
  return releasers;
}

}  // namespace

void Counterparts::find(Wait& wait, ProcessId process, const KernelState& state, Memory& memory) {
  if (wait.kind == WaitKind::child) find_children(wait, process, state);
  if (wait.kind == WaitKind::pipe_read || wait.kind == WaitKind::pipe_write)
    find_other_end(wait, process, state);
  if (wait.kind == WaitKind::socket) find_peer(wait, process, *state.system_call);
  if (wait.kind == WaitKind::file_lock) find_lock_holders(wait, process, *state.system_call, memory);
}

const std::vector<Counterparts::Opened>& Counterparts::all_who_opened(const OpenFile& file) {
  if (!descriptors_) {
    descriptors_.emplace();
    for (DescriptorEntry& entry : system_.all_descriptors())
      descriptors_->emplace(std::move(entry.name), std::pair(entry.process, entry.number));
  }
  const auto [known, is_new] = opened_.try_emplace({file.name, file.inode});
  for (auto [entry, end] = descriptors_->equal_range(file.name); is_new && entry != end; ++entry) {
    const auto [process, number] = entry->second;
    auto other = system_.open_file(process, number);
    if (other && other->inode == file.inode) known->second.push_back({process, *std::move(other)});
  }
  return known->second;
}

void Counterparts::find_children(Wait& wait, ProcessId process, const KernelState& state) {
  constexpr uint32_t by_pid = 1;  // P_PID
  const SystemCall& call = *state.system_call;
  const std::string_view name = name_of(call);
  int32_t wanted = 0;
  if (name == "wait4") wanted = static_cast<int32_t>(call.arguments[0]);
  if (name == "waitid" && static_cast<uint32_t>(call.arguments[0]) == by_pid)
    wanted = static_cast<int32_t>(call.arguments[1]);
  std::set<ProcessId> awaited;
  if (wanted > 0 && !state.inner_tid) {
    awaited.insert(wanted);
  } else {
    const auto [children, is_new] = children_.try_emplace(process);
    if (is_new) children->second = system_.children(process);
    for (const ProcessId child : children->second) {
      // The argument is an id in the parent's own PID namespace.
      if (wanted <= 0 || system_.kernel_state(child, child).value_or(KernelState()).inner_tid == wanted)
        awaited.insert(child);
    }
  }
  wait.releasers = releasers_among(awaited, process, {});
}

void Counterparts::find_other_end(Wait& wait, ProcessId process, const KernelState& state) {
  const bool writing = wait.kind == WaitKind::pipe_write;
  const auto number = static_cast<int>(state.system_call->arguments[0]);
  const auto pipe = system_.open_file(process, number);
  if (!pipe || pipe->kind != OpenFile::Kind::pipe) return;
  // The other end went on when a debugger stopped this one, and may have ended the wait since.
  const bool stopped = state.state == 't' || state.state == 'T';
  if (stopped && !system_.pipe_would_block(process, number, writing)) return;
  std::set<ProcessId> others;
  for (const auto& [holder, end] : all_who_opened(*pipe)) {
    if (writing ? end.readable : end.writable) others.insert(holder);
  }
  // Asked through a named pipe, the kernel hides that its last writer has left.
  if (stopped && !writing && others.empty() && pipe->name.starts_with('/')) return;
  const Releaser by_path{.certainty = Certainty::likely, .basis = "nobody else will open the named pipe"};
  const Releaser inherited{.basis = "no other process that can be seen has the pipe's other end"};
  wait.releasers = releasers_among(others, process, pipe->name.starts_with('/') ? by_path : inherited);
}

std::optional<uint64_t> Counterparts::silent_peer(ProcessId process, const SystemCall& call) {
  const std::string_view name = name_of(call);
  if (!name.starts_with("read") && name != "recvfrom" && name != "recvmsg") return std::nullopt;
  const auto socket = system_.open_file(process, static_cast<int>(call.arguments[0]));
  if (!socket) return std::nullopt;
  const auto [table, is_new] = connections_.try_emplace({process, socket->protocol});
  if (is_new) table->second = system_.connections(process, socket->protocol);
  const auto connection = table->second.find(socket->inode);
  if (connection == table->second.end() || connection->second.has_data_coming) return std::nullopt;
  return connection->second.peer;
}

void Counterparts::find_peer(Wait& wait, ProcessId process, const SystemCall& call) {
  const auto peer = silent_peer(process, call);
  if (!peer) return;
  std::set<ProcessId> others;
  for (const Opened& opened : all_who_opened({.name = fmt::format("socket:[{}]", *peer), .inode = *peer}))
    others.insert(opened.process);
  // Within one process, a socket is a signal between its threads.
  if (others == std::set{process}) return;
  // The kernel does not show whether a socket has a timeout of its own.
  wait.releasers = releasers_among(others, process,
                                   {.certainty = Certainty::likely,
                                    .basis = "it has the socket's other end, no data is on its way, and no "
                                             "timeout or signal is known to end the wait"});
}

void Counterparts::find_lock_holders(Wait& wait, ProcessId process, const SystemCall& call, Memory& memory) {
  const auto file = system_.open_file(process, static_cast<int>(call.arguments[0]));
  const auto asked = requested_lock(call, memory);
  if (!file || !asked) return;
  std::map<FileLock, std::set<ProcessId>> holders;
  for (const auto& [holder, other] : all_who_opened(*file)) {
    for (const FileLock& held : other.locks) {
      const bool is_own = held.kind == asked->kind &&
                          (held.kind == FileLock::Kind::posix ? holder == process
                                                              : std::ranges::count(file->locks, held) > 0);
      if (!is_own && conflict(*asked, held)) holders[held].insert(holder);
    }
  }
  std::set<ProcessId> all;
  for (const auto& [lock, sharers] : holders) all.insert(sharers.begin(), sharers.end());
  wait.releasers =
      releasers_among(all, process, {.basis = "the kernel lists the lock under the holder's descriptor"});
  // Every lock in the way must go, but any of the processes that share a descriptor can release its lock.
  wait.needs_all = all.size() > 1 &&
                   std::ranges::all_of(holders, [](const auto& lock) { return lock.second.size() == 1; });
}

}  // namespace unknot
