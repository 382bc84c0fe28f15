#include "core/capture/copied_loops.h"

#include <algorithm>
#include <ranges>

#include "core/capture/copy.h"
#include "core/capture/state_owners.h"
#include "core/python/bytecode/loops.h"

namespace unknot {
namespace {

// Old versions of Python sleep in select.
bool may_be_sleeping(const ProcessCopy& copy, size_t thread) {
  if (const auto& lock = copy.locks.by_thread[thread]) return lock->futex.timed;
  const auto& [native, kernel] = copy.threads[thread];
  const auto call = native.registers ? native.registers->system_call
                    : kernel         ? kernel->system_call
                                     : std::nullopt;
  const std::string_view name = call ? name_of(*call) : "";
  return name.ends_with("nanosleep") || name.find("select") != std::string_view::npos;
}

// Empty for a main thread, whose end is the end of the process.
std::span<const python::PythonFrame> own_frames(const ProcessCopy& copy, const python::PythonStack& stack) {
  std::span<const python::PythonFrame> frames = stack.frames;
  while (!frames.empty() && copy.markers->is(frames.back(), Marker::starts_thread))
    frames = frames.first(frames.size() - 1);
  return stack.damaged || frames.size() == stack.frames.size() ? frames.first(0) : frames;
}

OutputKind output_kind(const OpenFile& file) {
  if (file.kind == OpenFile::Kind::pipe) return OutputKind::pipe;
  return file.kind == OpenFile::Kind::socket ? OutputKind::socket : OutputKind::file;
}

}  // namespace

CopiedLoops copy_loops(const ProcessCopy& copy, const CaptureOptions& options) {
  if (!copy.runtime) return {};
  const python::Objects objects(*copy.frozen, copy.runtime->layout);
  python::Types types(objects);
  python::Locals locals(objects);
  python::LoopReader reader(types, locals);
  CopiedLoops copied;

  const StateOwners owners = owners_by_id(copy);
  for (size_t i = 0; i < owners.size(); ++i) {
    const python::ThreadState& state = copy.python.threads[i];
    if (!owners[i] || !may_be_sleeping(copy, *owners[i])) continue;
    if (auto actions = reader.remaining_actions(own_frames(copy, state.stack), state.interpreter))
      copied.remaining_actions.emplace(state.address, *std::move(actions));
  }
  if (!options.loops) return copied;

  const auto add_loops = [&](std::span<const python::PythonFrame> frames, Address interpreter) {
    for (const python::PythonFrame& frame : frames | std::views::take(limits::loop_frames)) {
      auto loop = reader.loop_around(frame, interpreter);
      if (loop && std::ranges::find(copied.loops, *loop) == copied.loops.end())
        copied.loops.push_back(*std::move(loop));
    }
  };
  for (const python::ThreadState& state : copy.python.threads)
    add_loops(state.stack.frames, state.interpreter);
  for (const python::CopiedTask& task : copy.values->copied_tasks())
    add_loops(task.frames, objects.pointer(task.thread_state, objects.layout.thread_interpreter));
  return copied;
}

void describe_outputs(CopiedLoops& loops, System& system, ProcessId process) {
  std::unordered_map<int, std::optional<OpenFile>> files;
  for (auto& [state, actions] : loops.remaining_actions) {
    for (TextOutput& output : actions.outputs) {
      const auto [file, is_new] = files.try_emplace(output.descriptor);
      if (is_new) file->second = system.open_file(process, output.descriptor);
      if (file->second) output = {output.descriptor, output_kind(*file->second), Text(file->second->name)};
    }
  }
}

}  // namespace unknot
