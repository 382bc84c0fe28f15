#include "core/capture/wait_details.h"

#include <algorithm>

#include "core/capture/polled_lock.h"
#include "core/python/object_paths.h"
#include "core/python/values/containers.h"

namespace unknot {
namespace {

// Python frames, from the innermost.
constexpr size_t frames_to_queue = 4;
constexpr size_t frames_to_poll = 4;
constexpr size_t frames_to_callback = 32;

}  // namespace

WaitDetails::WaitDetails(const ProcessCopy& copy, System& system)
    : copy_(copy), system_(system), objects_(*copy.memory, copy.runtime->layout) {}

void WaitDetails::add_to(Wait& wait, const MergedThread& thread, std::span<const Frame> frames) {
  if (wait.kind == WaitKind::queue) wait.queue = queue_state(thread);
  if (is_program_lock(wait.kind)) wait.callback = callback_in(thread);
  const auto file = wait.kind == WaitKind::sleep && !wait.pool ? polled_file(thread, frames) : std::nullopt;
  if (!file) return;
  const auto [known, is_new] = polled_.try_emplace(*file);
  if (is_new) known->second = polled_lock(system_, copy_.info.pid.value_or(0), *file);
  if (known->second) wait = *known->second;
}

std::optional<QueueState> WaitDetails::queue_state(const MergedThread& thread) {
  for (const python::PythonFrame& frame :
       std::span(thread.python).first(std::min(thread.python.size(), frames_to_queue))) {
    if (!python::is_in_file(frame, "queue.py") && !python::is_in_file(frame, "multiprocessing/queues.py"))
      continue;
    const Text name = frame.code->name;
    QueueState state{name == "join"  ? QueueOperation::join
                     : name == "put" ? QueueOperation::put
                                     : QueueOperation::get};
    const Address queue = locals_.slot(frame, 0);
    if (const auto items = python::items_of(types_, types_.own_attribute(queue, "queue"), 0))
      state.items = static_cast<int64_t>(items->total);
    if (const auto count = objects_.unsigned_int(types_.own_attribute(queue, "unfinished_tasks")))
      state.unfinished = static_cast<int64_t>(*count);
    return state;
  }
  return QueueState();  // A SimpleQueue is written in C, and only its get() waits.
}

// A stripped interpreter has no names for the functions that make these calls.
std::optional<CallbackKind> WaitDetails::called_as(const python::PythonFrame& frame) {
  constexpr size_t most_arguments = 3;  // With `self`.
  std::vector<Address> arguments;
  for (const python::NamedValue& variable :
       locals_.layout_of(*frame.code).uses_dict ? std::vector<python::NamedValue>() : locals_.of(frame)) {
    const auto packed = types_.is(variable.value, python::Kind::tuple)
                            ? objects_.tuple_items(variable.value, 2)
                            : std::vector{variable.value};
    arguments.insert(arguments.end(), packed.begin(), packed.end());
  }
  for (size_t i = 0; i < std::min(arguments.size(), most_arguments); ++i) {
    const std::string type = objects_.type_name(arguments[i]);
    if (type == "frame" && i > 0 && objects_.unsigned_int(arguments[i - 1]))
      return CallbackKind::signal_handler;
    const bool is_reference =
        types_.inherits(arguments[i], "weakref.ReferenceType") || types_.inherits(arguments[i], "weakref");
    if (is_reference &&
        objects_.type_name(objects_.pointer(arguments[i], objects_.layout.weakref_target)) == "NoneType")
      return CallbackKind::weakref_callback;
  }
  return std::nullopt;
}

// The interpreter calls these from C.
std::optional<Callback> WaitDetails::callback_in(const MergedThread& thread) {
  for (size_t i = 0; i + 1 < thread.order.size(); ++i) {
    const MergedFrame& frame = thread.order[i];
    if (frame.kind != FrameKind::python || thread.order[i + 1].kind != FrameKind::native ||
        frame.index >= frames_to_callback)
      continue;
    if (const auto kind = called_as(thread.python[frame.index])) return Callback{*kind, static_cast<int>(i)};
  }
  return std::nullopt;
}

std::optional<std::string> WaitDetails::polled_file(const MergedThread& thread,
                                                    std::span<const Frame> frames) {
  for (size_t i = 0; i < frames.size(); ++i) {
    const python::PythonFrame* python =
        is_python(frames[i]) ? &thread.python[thread.order[i].index] : nullptr;
    if (python != nullptr && thread.order[i].index >= frames_to_poll) break;
    const auto is_mentioned = [&](const std::string& name) {
      return python != nullptr && references_.mentions(*python->code, Text(name));
    };
    for (const PolledLockRule& rule : copy_.markers->rules.polled_locks) {
      if (!rule.frame.matches(frames[i]) ||
          (!rule.mentions.empty() && std::ranges::none_of(rule.mentions, is_mentioned)))
        continue;
      const auto path = python != nullptr ? python::follow_paths(types_, locals_, *python, rule.path)
                                          : std::vector<Address>();
      return path.empty() ? "" : objects_.text(path.front()).value_or("");
    }
  }
  return std::nullopt;
}

}  // namespace unknot
