#include "core/python/data_stack.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include "core/python/limits.h"

namespace unknot::python {
namespace {

using Frames = std::vector<Address>;

std::optional<uint64_t> frame_bytes(const Objects& objects, Address frame) {
  const Layout& layout = objects.layout;
  const Address code = untagged(objects.pointer(frame, layout.frame_code));
  if (const auto words = objects.get(code, layout.code_frame_words)) return *words * sizeof(Address);
  const auto variables = objects.get(code, layout.code_variable_count);
  const auto stack = objects.get(code, layout.code_stack_size);
  if (!variables || !stack) return std::nullopt;
  return layout.frame_slots.value + (*variables + *stack) * sizeof(Address);
}

// The frames of plain calls lie one after the other in chunks. Outermost first.
std::optional<Frames> frames_in_chunks(const Objects& objects, Address thread) {
  const Layout& layout = objects.layout;
  const LinkedList chunks = objects.walk(objects.pointer(thread, layout.thread_chunk), layout.chunk_previous,
                                         limits::frames_per_thread);
  if (chunks.end != LinkedList::End::complete) return std::nullopt;
  Frames frames;
  for (size_t i = chunks.nodes.size(); i-- > 0;) {
    const Address data = chunks.nodes[i] + layout.chunk_data;
    const Address end =
        i == 0 ? objects.pointer(thread, layout.thread_chunk_top)
               : data + objects.get(chunks.nodes[i], layout.chunk_used).value_or(0) * sizeof(Address);
    // CPython leaves the first word of the first chunk unused, so that this one is never freed.
    Address frame = data + (i + 1 == chunks.nodes.size() ? sizeof(Address) : 0);
    while (frame < end && frames.size() < limits::frames_per_thread) {
      const auto bytes = frame_bytes(objects, frame);
      if (bytes < layout.frame_slots.value) return std::nullopt;
      frames.push_back(std::exchange(frame, frame + *bytes));
    }
    if (frame != end) return std::nullopt;
  }
  return frames;
}

// A running generator has its place among the thread's exception handlers. The last is the thread's own.
std::optional<Frames> frames_in_generators(const Objects& objects, Address thread) {
  const Layout& layout = objects.layout;
  const LinkedList handlers = objects.walk(objects.pointer(thread, layout.thread_handlers),
                                           layout.handler_previous, limits::frames_per_thread);
  if (handlers.end != LinkedList::End::complete || handlers.nodes.empty()) return std::nullopt;
  Frames frames;
  for (size_t i = handlers.nodes.size() - 1; i-- > 0;) {
    const Address frame = handlers.nodes[i] + (layout.generator_frame.value - layout.generator_handler.value);
    // Cython's generators are in that list too, and have no frame.
    if (objects.get(frame, layout.frame_owner) == layout.owned_by_generator.value &&
        objects.type_name(untagged(objects.pointer(frame, layout.frame_code))) == "code")
      frames.push_back(frame);
  }
  return frames;
}

// Follows `previous` until it leaves the heap. That is at an entry frame, whose address tells its depth.
std::vector<LinkedFrame> link(const Objects& objects, const Frames& frames) {
  std::unordered_map<Address, Address> callers;
  std::unordered_set<Address> have_called;
  for (const Address frame : frames)
    have_called.insert(callers[frame] = objects.pointer(frame, objects.layout.frame_previous));
  std::map<Address, Frames> runs;
  std::unordered_set<Address> taken;
  // A frame that is being set up or cleared competes with a real one, which came later.
  for (Address next : std::views::reverse(frames)) {
    if (have_called.contains(next)) continue;
    Frames run;
    for (; callers.contains(next) && taken.insert(next).second; next = callers[next]) run.push_back(next);
    if (!callers.contains(next)) runs.try_emplace(next, std::move(run));
  }
  std::vector<LinkedFrame> linked;
  for (const auto& [entry_frame, run] : runs) {
    if (bool(entry_frame) != bool(objects.layout.owned_by_eval_loop)) continue;
    for (const Address frame : run) linked.push_back({frame, entry_frame});
  }
  return linked;
}

bool keeps_order(const std::vector<LinkedFrame>& linked, const Frames& outermost_first) {
  const std::unordered_set<Address> members(outermost_first.begin(), outermost_first.end());
  auto next = outermost_first.rbegin();
  return std::ranges::all_of(linked, [&](const LinkedFrame& frame) {
    if (members.contains(frame.address)) next = std::find(next, outermost_first.rend(), frame.address);
    return !members.contains(frame.address) || next != outermost_first.rend();
  });
}

}  // namespace

std::vector<LinkedFrame> frames_on_heap(const Objects& objects, Address thread_state) {
  if (!objects.layout.thread_chunk) return {};
  const auto calls = frames_in_chunks(objects, thread_state);
  const auto generators = frames_in_generators(objects, thread_state);
  if (!calls || !generators) return {};
  Frames all = *calls;
  all.insert(all.end(), generators->begin(), generators->end());
  std::vector<LinkedFrame> linked = link(objects, all);
  const bool is_whole = linked.size() + 1 >= all.size();
  return is_whole && keeps_order(linked, *calls) && keeps_order(linked, *generators)
             ? linked
             : std::vector<LinkedFrame>();
}

}  // namespace unknot::python
