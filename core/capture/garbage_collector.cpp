#include "core/capture/garbage_collector.h"

#include <algorithm>
#include <array>

#include "core/capture/frame_words.h"

namespace unknot {
namespace {

using python::TypeFlag;

bool is_collector_function(std::string_view symbol) {
  constexpr std::array<std::string_view, 9> names{
      "collect",           "collect_with_callback", "collect_generations",
      "gc_collect",        "gc_collect_main",       "_PyGC_Collect",
      "gc_collect_region", "gc_collect_internal",   "gc_collect_with_callback"};
  return std::ranges::find(names, symbol.substr(0, symbol.find('.'))) != names.end();
}

// The collector keeps the heads of its lists of objects on the C stack, which gives it away without symbols.
bool holds_object_list(const python::Objects& objects, const NativeFrame& frame) {
  Address head = frame.sp;
  for (const uint64_t word : slot_words(objects.memory, frame)) {
    const Address first(word);
    const bool links_back = word % sizeof(Address) == 0 && first != head && first &&
                            python::untagged(objects.memory.follow(first + sizeof(Address))) == head;
    if (links_back && objects.is(first + objects.layout.gc_head_size, TypeFlag::has_gc)) return true;
    // Only some builds of 3.6 have the patch that pads the head's three words to four.
    if (links_back && objects.layout.minor == 6 && objects.is(first + 3 * sizeof(Address), TypeFlag::has_gc))
      return true;
    head = head + sizeof(Address);
  }
  return false;
}

}  // namespace

bool collects_garbage(const ProcessCopy& copy, const MergedThread& thread) {
  const python::Interpreters& python = copy.python;
  if (thread.states.empty() || python.collecting_garbage == false) return false;
  if (python.collecting_frame) {
    return std::ranges::count(thread.python, python.collecting_frame, &python::PythonFrame::address) > 0;
  }
  const python::Objects objects(*copy.memory, copy.runtime->layout);
  return std::ranges::any_of(thread.native.frames, [&](const NativeFrame& frame) {
    if (frame.module != copy.runtime->module) return false;
    return frame.symbol.empty() ? holds_object_list(objects, frame)
                                : is_collector_function(frame.symbol.view());
  });
}

}  // namespace unknot
