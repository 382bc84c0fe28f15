// The JSON form of each struct of a snapshot, once for writing and reading. docs/json.md describes it.
#pragma once

#include <array>
#include <concepts>
#include <string_view>
#include <type_traits>

#include "core/snapshot/snapshot.h"

namespace unknot {

inline constexpr std::string_view json_format = "unknot/1";

// Whether a field is written when it is empty, zero or false. Reading takes any field that is there.
enum class Written : uint8_t { always, if_set, never };

constexpr Written written_if(bool condition) { return condition ? Written::always : Written::never; }

// An enum's names, in the order of its values.
constexpr auto json_names(FrameKind) { return std::to_array<std::string_view>({"native", "python"}); }
constexpr auto json_names(Origin) {
  return std::to_array<std::string_view>({"live", "core", "text", "flight-recorder"});
}
constexpr auto json_names(WorkState) {
  return std::to_array<std::string_view>({"scheduled", "started", "timed-out"});
}
constexpr auto json_names(StackEnd) {
  return std::to_array<std::string_view>({"complete", "broken", "truncated", "unavailable"});
}
constexpr auto json_names(TaskState) {
  return std::to_array<std::string_view>({"waiting", "ready", "running"});
}
constexpr auto json_names(FutureState) {
  return std::to_array<std::string_view>({"running", "queued", "submitted", "scheduled", "chained"});
}
constexpr auto json_names(VariableUpdate) {
  return std::to_array<std::string_view>({"replaced", "counted", "accumulated"});
}
constexpr auto json_names(Certainty) { return std::to_array<std::string_view>({"proven", "likely"}); }
constexpr auto json_names(Presence) {
  return std::to_array<std::string_view>({"present", "exited", "left-by-fork"});
}
constexpr auto json_names(LockRelation) {
  return std::to_array<std::string_view>(
      {"inside-with", "between-calls", "may-have-acquired", "may-release"});
}
constexpr auto json_names(OutputKind) {
  return std::to_array<std::string_view>({"unknown", "pipe", "socket", "file"});
}
constexpr auto json_names(Role) {
  return std::to_array<std::string_view>({"launcher", "rank", "worker", "helper"});
}
constexpr auto json_names(QueueOperation) { return std::to_array<std::string_view>({"get", "put", "join"}); }
constexpr auto json_names(CallbackKind) {
  return std::to_array<std::string_view>({"signal-handler", "weakref-callback"});
}
constexpr auto json_names(WaitKind) {
  return std::to_array<std::string_view>(
      {"gil",         "mutex",       "rwlock",       "join",        "once",      "static-initialisation",
       "loader-lock", "python-lock", "python-rlock", "import-lock", "condition", "event",
       "queue",       "future",      "semaphore",    "futex",       "child",     "pipe-read",
       "pipe-write",  "file-lock",   "socket",       "file",        "poll",      "sleep",
       "signal"});
}

// Const when writing.
template <class T, class Struct>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Struct>;

// Each calls `field(name, member, written)` for every member.

void json_fields(MaybeConst<Frame> auto& frame, auto&& field) {
  const bool python = frame.kind == FrameKind::python;
  field("kind", frame.kind, Written::always);
  field("function", frame.function, Written::always);
  field("qualname", frame.qualname, written_if(python));
  field("symbol", frame.symbol, written_if(!python));
  field("module", frame.module, written_if(!python));
  field("file", frame.file, Written::always);
  field("line", frame.line, Written::always);
  field("source", frame.source, Written::if_set);
  field("source_changed", frame.source_changed, Written::if_set);
  field("module_offset", frame.module_offset, Written::if_set);
  field("inlined", frame.inlined, Written::if_set);
  field("signal_trampoline", frame.signal_trampoline, Written::if_set);
  field("eval_loop", frame.eval_loop, Written::if_set);
  field("after_gap", frame.after_gap, Written::if_set);
  field("locals", frame.variables, python ? Written::if_set : Written::never);
  field("arguments", frame.variables, python ? Written::never : Written::if_set);
}

void json_fields(MaybeConst<SystemCall> auto& call, auto&& field) {
  field("number", call.number, Written::always);
  field("arguments", call.arguments, Written::always);
}

void json_fields(MaybeConst<KernelState> auto& kernel, auto&& field) {
  field("state", kernel.state, Written::always);
  field("wait_channel", kernel.wait_channel, Written::if_set);
  field("system_call", kernel.system_call, Written::if_set);
  field("cpu_seconds", kernel.cpu_seconds, Written::if_set);
  field("inner_tid", kernel.inner_tid, Written::if_set);
}

void json_fields(MaybeConst<Exception> auto& exception, auto&& field) {
  field("language", exception.language, Written::always);
  field("type", exception.type, Written::always);
  field("message", exception.message, Written::always);
}

void json_fields(MaybeConst<Releaser> auto& releaser, auto&& field) {
  field("pid", releaser.pid, Written::always);
  field("tid", releaser.tid, Written::always);
  field("presence", releaser.presence, Written::always);
  field("certainty", releaser.certainty, Written::always);
  field("basis", releaser.basis, Written::if_set);
}

void json_fields(MaybeConst<QueueState> auto& queue, auto&& field) {
  field("operation", queue.operation, Written::always);
  field("items", queue.items, Written::always);
  field("unfinished", queue.unfinished, Written::always);
}

void json_fields(MaybeConst<Callback> auto& callback, auto&& field) {
  field("kind", callback.kind, Written::always);
  field("frame", callback.frame, Written::always);
}

void json_fields(MaybeConst<Wait> auto& wait, auto&& field) {
  field("kind", wait.kind, Written::always);
  field("address", wait.address, Written::if_set);
  field("name", wait.name, Written::if_set);
  field("timed", wait.timed, Written::always);
  field("releasers", wait.releasers, Written::if_set);
  field("needs_all", wait.needs_all, Written::if_set);
  field("futures", wait.futures, Written::if_set);
  field("needs_all_futures", wait.needs_all_futures, Written::if_set);
  field("pool", wait.pool, Written::if_set);
  field("enters_with", wait.enters_with, Written::if_set);
  field("woken", wait.woken, Written::if_set);
  field("queue", wait.queue, Written::if_set);
  field("callback", wait.callback, Written::if_set);
}

void json_fields(MaybeConst<LockUse> auto& use, auto&& field) {
  field("relation", use.relation, Written::always);
  field("tid", use.tid, Written::always);
  field("function", use.function, Written::always);
  field("file", use.file, Written::always);
  field("line", use.line, Written::always);
  field("may_have_let_go", use.may_have_let_go, Written::if_set);
  field("waits_for_it", use.waits_for_it, Written::if_set);
  field("inherited", use.inherited, Written::if_set);
}

void json_fields(MaybeConst<PlainLock> auto& lock, auto&& field) {
  field("address", lock.address, Written::always);
  field("uses", lock.uses, Written::always);
  field("all_frames_read", lock.all_frames_read, Written::always);
}

void json_fields(MaybeConst<ResolvedCall> auto& call, auto&& field) {
  field("function", call.function, Written::always);
  field("callees", call.callees, Written::if_set);
}

void json_fields(MaybeConst<TextOutput> auto& output, auto&& field) {
  field("descriptor", output.descriptor, Written::always);
  field("kind", output.kind, Written::always);
  field("name", output.name, Written::always);
}

void json_fields(MaybeConst<CodeActions> auto& actions, auto&& field) {
  field("calls", actions.calls, Written::always);
  field("outputs", actions.outputs, Written::always);
}

void json_fields(MaybeConst<Thread> auto& thread, auto&& field) {
  field("tid", thread.tid, Written::always);
  field("number", thread.number, Written::always);
  field("name", thread.name, Written::always);
  field("holds_gil", thread.holds_gil, Written::always);
  field("collecting_garbage", thread.collecting_garbage, Written::always);
  field("daemon", thread.daemon, Written::if_set);
  field("end", thread.end, Written::always);
  field("end_reason", thread.end_reason, Written::if_set);
  field("kernel", thread.kernel, Written::if_set);
  field("wait", thread.wait, Written::if_set);
  field("exception", thread.exception, Written::if_set);
  field("handling", thread.handling, Written::if_set);
  field("pending_exception", thread.pending_exception, Written::if_set);
  field("torn", thread.torn, Written::if_set);
  field("actions", thread.actions, Written::if_set);
  field("omitted_frames", thread.omitted_frames, Written::if_set);
  field("chained", thread.chained, Written::if_set);
  field("frames", thread.stack, Written::always);
}

void json_fields(MaybeConst<AwaitedTask> auto& task, auto&& field) {
  field("name", task.name, Written::always);
  field("address", task.address, Written::always);
}

void json_fields(MaybeConst<AwaitedLock> auto& lock, auto&& field) {
  field("address", lock.address, Written::always);
  field("type", lock.type, Written::always);
  field("name", lock.name, Written::always);
  field("permits", lock.permits, Written::always);
}

void json_fields(MaybeConst<Future> auto& future, auto&& field) {
  field("address", future.address, Written::always);
  field("state", future.state, Written::always);
  field("tid", future.tid, Written::if_set);
  field("pool", future.pool, Written::if_set);
  field("task", future.task, Written::if_set);
  field("coroutine", future.coroutine, Written::if_set);
}

void json_fields(MaybeConst<WorkerPool> auto& pool, auto&& field) {
  field("address", pool.address, Written::always);
  field("name", pool.name, Written::always);
  field("threads", pool.threads, Written::if_set);
  field("processes", pool.processes, Written::if_set);
  field("replacements", pool.replacements, Written::if_set);
}

void json_fields(MaybeConst<Task> auto& task, auto&& field) {
  field("name", task.name, Written::always);
  field("address", task.address, Written::always);
  field("loop", task.loop, Written::always);
  field("tid", task.tid, Written::always);
  field("state", task.state, Written::always);
  field("awaits", task.awaits, Written::always);
  field("through", task.through, Written::if_set);
  field("needs_all", task.needs_all, Written::always);
  field("awaits_future", task.awaits_future, Written::always);
  field("timed", task.timed, Written::always);
  field("futures", task.futures, Written::if_set);
  field("awaits_unknown", task.awaits_unknown, Written::if_set);
  field("lock", task.lock, Written::if_set);
  field("holds", task.holds, Written::if_set);
  field("may_release", task.may_release, Written::if_set);
  field("greenlet", task.greenlet, Written::if_set);
  field("frames", task.stack, Written::always);
}

void json_fields(MaybeConst<Kill> auto& kill, auto&& field) {
  field("resident_bytes", kill.resident_bytes, Written::always);
  field("limit_bytes", kill.limit_bytes, Written::always);
  field("by_oom_killer", kill.by_oom_killer, Written::always);
}

void json_fields(MaybeConst<Death> auto& death, auto&& field) {
  field("pid", death.pid, Written::always);
  field("rank", death.rank, Written::always);
  field("name", death.name, Written::always);
  field("signal", death.signal, Written::always);
  field("time", death.time, Written::always);
}

void json_fields(MaybeConst<DuplicateSymbol> auto& symbol, auto&& field) {
  field("function", symbol.function, Written::always);
  field("caller_module", symbol.caller_module, Written::always);
  field("used_module", symbol.used_module, Written::always);
}

void json_fields(MaybeConst<RelatedStack> auto& related, auto&& field) {
  field("title", related.title, Written::always);
  field("frames", related.stack, Written::always);
}

void json_fields(MaybeConst<ForkSite> auto& site, auto&& field) {
  field("function", site.function, Written::always);
  field("file", site.file, Written::always);
  field("line", site.line, Written::always);
}

void json_fields(MaybeConst<Signal> auto& signal, auto&& field) {
  field("name", signal.name, Written::always);
  field("code", signal.code, Written::always);
  field("fault_address", signal.fault_address, Written::always);
  field("sender", signal.sender, Written::always);
  field("tid", signal.tid, Written::always);
  field("thread_number", signal.thread_number, Written::always);
  field("description", signal.description, Written::always);
  field("pc", signal.pc, Written::if_set);
  field("sp", signal.sp, Written::if_set);
  field("handled", signal.handled, Written::if_set);
  field("mapped_file", signal.mapped_file, Written::if_set);
  field("kill", signal.kill, Written::if_set);
  field("instruction", signal.instruction, Written::if_set);
  field("on_aarch64", signal.on_aarch64, Written::if_set);
  field("full_address", signal.full_address, Written::if_set);
  field("libraries", signal.libraries, Written::if_set);
  field("duplicate_symbol", signal.duplicate_symbol, Written::if_set);
  field("related_stacks", signal.related_stacks, Written::if_set);
}

void json_fields(MaybeConst<ThreadSample> auto& thread, auto&& field) {
  field("tid", thread.tid, Written::always);
  field("state", thread.state, Written::always);
  field("cpu_seconds", thread.cpu_seconds, Written::always);
  field("frames", thread.frames, Written::always);
  field("same_places", thread.same_places, Written::always);
  field("same_calls", thread.same_calls, Written::always);
  field("same_wait", thread.same_wait, Written::always);
}

void json_fields(MaybeConst<Sample> auto& sample, auto&& field) {
  field("time", sample.time, Written::always);
  field("threads", sample.threads, Written::always);
  field("collectives", sample.collectives, Written::if_set);
  field("moved_tasks", sample.moved_tasks, Written::if_set);
  field("works_ended", sample.works_ended, Written::if_set);
  field("still_groups", sample.still_groups, Written::if_set);
  field("main_thread_sleeps", sample.main_thread_sleeps, Written::if_set);
  field("python_ran", sample.python_ran, Written::if_set);
}

void json_fields(MaybeConst<Membership> auto& membership, auto&& field) {
  field("role", membership.role, Written::always);
  field("job", membership.job, Written::always);
  field("world_size", membership.world_size, Written::always);
  field("local_rank", membership.local_rank, Written::always);
  field("local_size", membership.local_size, Written::always);
  field("owner_rank", membership.owner_rank, Written::if_set);
}

void json_fields(MaybeConst<Work> auto& work, auto&& field) {
  field("name", work.name, Written::always);
  field("number", work.number, Written::always);
  field("point_to_point", work.point_to_point, Written::always);
  field("peer", work.peer, Written::if_set);
  field("input_elements", work.input_elements, Written::if_set);
  field("output_elements", work.output_elements, Written::if_set);
  field("element_type", work.element_type, Written::if_set);
  field("state", work.state, Written::always);
  field("age", work.age, Written::if_set);
  field("order", work.order, Written::if_set);
  field("frames", work.stack, Written::always);
}

void json_fields(MaybeConst<ProcessGroup> auto& group, auto&& field) {
  field("backend", group.backend, Written::always);
  field("name", group.name, Written::always);
  field("rank", group.rank, Written::always);
  field("size", group.size, Written::always);
  field("enqueued", group.enqueued, Written::always);
  field("completed", group.completed, Written::always);
  field("collective", group.collective, Written::always);
  field("operations", group.operations, Written::if_set);
  field("members", group.members, Written::if_set);
  field("description", group.description, Written::if_set);
  field("works", group.works, Written::if_set);
  field("counts_may_differ", group.counts_may_differ, Written::if_set);
}

void json_fields(MaybeConst<MissingFile> auto& file, auto&& field) {
  field("path", file.path, Written::always);
  field("build_id", file.build_id, Written::always);
}

void json_fields(MaybeConst<Host> auto& host, auto&& field) {
  field("name", host.name, Written::always);
  field("failure", host.failure, Written::if_set);
}

void json_fields(MaybeConst<LoopVariable> auto& variable, auto&& field) {
  field("name", variable.name, Written::always);
  field("update", variable.update, Written::always);
  field("tested", variable.tested, Written::if_set);
  field("value", variable.value, Written::if_set);
}

void json_fields(MaybeConst<PythonLoop> auto& loop, auto&& field) {
  field("file", loop.file, Written::always);
  field("function", loop.function, Written::always);
  field("line", loop.line, Written::always);
  field("has_exit", loop.has_exit, Written::if_set);
  field("variables", loop.variables, Written::if_set);
  field("actions", loop.actions, Written::if_set);
}

void json_fields(MaybeConst<ProfileCount> auto& count, auto&& field) {
  field("stack", count.state.stack, Written::always);
  field("samples", count.samples, Written::always);
  field("sleeps", count.sleeps, Written::if_set);
  field("running", count.state.running, Written::if_set);
  field("collecting_garbage", count.state.collecting_garbage, Written::if_set);
  field("wait", count.state.wait, Written::if_set);
  field("name", count.state.name, Written::if_set);
  field("lock", count.state.lock, Written::if_set);
  field("holder", count.state.holder, Written::if_set);
}

void json_fields(MaybeConst<ProfiledThread> auto& thread, auto&& field) {
  field("tid", thread.tid, Written::always);
  field("name", thread.name, Written::always);
  field("cpu_seconds", thread.cpu_seconds, Written::always);
  field("last_moved", thread.last_moved, Written::if_set);
  field("counts", thread.counts, Written::always);
}

void json_fields(MaybeConst<Profile> auto& profile, auto&& field) {
  field("history", profile.is_history, Written::if_set);
  field("rate", profile.rate, Written::always);
  field("seconds", profile.seconds, Written::always);
  field("rounds", profile.rounds, Written::always);
  field("missed", profile.missed, Written::if_set);
  field("torn", profile.torn, Written::always);
  field("collectives", profile.collectives, Written::if_set);
  field("frames", profile.frames, Written::always);
  field("node_frames", profile.node_frames, Written::always);
  field("node_callers", profile.node_callers, Written::always);
  field("threads", profile.threads, Written::always);
}

void json_fields(MaybeConst<Process> auto& process, auto&& field) {
  field("pid", process.pid, Written::always);
  field("parent", process.parent, Written::always);
  field("host", process.host, Written::always);
  field("rank", process.rank, Written::always);
  field("python", process.python, Written::always);
  field("free_threaded", process.free_threaded, Written::always);
  field("interpreter_module", process.interpreter_module, Written::always);
  field("command", process.command, Written::if_set);
  field("origin", process.origin, Written::always);
  field("all_threads", process.all_threads, Written::always);
  field("signal", process.signal, Written::always);
  field("threads", process.threads, Written::always);
  field("time", process.time, Written::if_set);
  field("samples", process.samples, Written::if_set);
  field("debugger_target", process.debugger_target, Written::if_set);
  field("tasks", process.tasks, Written::if_set);
  field("membership", process.membership, Written::if_set);
  field("process_groups", process.process_groups, Written::if_set);
  field("missing_files", process.missing_files, Written::if_set);
  field("unstopped", process.unstopped, Written::if_set);
  field("futures", process.futures, Written::if_set);
  field("pools", process.pools, Written::if_set);
  field("loops", process.loops, Written::if_set);
  field("main_thread_sleeps", process.main_thread_sleeps, Written::if_set);
  field("python_state", process.python_state, Written::if_set);
  field("forked", process.forked, Written::if_set);
  field("plain_locks", process.plain_locks, Written::if_set);
  field("profile", process.profile, Written::if_set);
  field("deaths", process.deaths, Written::if_set);
  field("had_threads", process.had_threads, Written::if_set);
  field("fork_site", process.fork_site, Written::if_set);
  field("error_line", process.error_line, Written::if_set);
  field("handles_signals", process.handles_signals, Written::if_set);
}

}  // namespace unknot
