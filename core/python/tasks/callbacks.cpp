#include "core/python/tasks/callbacks.h"

#include <algorithm>

#include "core/python/limits.h"
#include "core/python/tasks/event_loop.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

// The callback that makes a link is added first. asyncio's own futures keep that one among their first
// members.
std::vector<Address> first_callbacks(Types& types, Address future) {
  constexpr size_t searched = 4;
  if (types.inherits(future, "_asyncio.Future")) {
    std::vector<Address> words = member_words(types.objects, future);
    words.resize(std::min(words.size(), searched));
    return words;
  }
  auto callbacks = items_of(types, types.own_attribute(future, "_done_callbacks"), searched);
  return callbacks ? std::move(callbacks->values) : std::vector<Address>();
}

Address linked_by(Types& types, Locals& locals, Address future, std::string_view function,
                  std::string_view variable) {
  for (const Address callback : first_callbacks(types, future)) {
    if (const Address other = captured_by(types, locals, callback, function, variable)) return other;
  }
  return {};
}

}  // namespace

std::vector<Address> member_words(const Objects& objects, Address object) {
  const uint64_t size =
      std::min<uint64_t>(objects.get(objects.type_of(object), objects.layout.type_basic_size).value_or(0),
                         limits::task_object_bytes);
  std::vector<Address> words;
  for (uint64_t offset = objects.layout.object_size.value; offset < size; offset += word_bytes)
    words.push_back(objects.memory.follow(object + offset));
  return words;
}

Address captured_by(Types& types, Locals& locals, Address callback, std::string_view function,
                    std::string_view variable) {
  const Objects& objects = types.objects;
  if (!types.is(callback, Kind::function) ||
      !objects.text_equals(objects.pointer(callback, objects.layout.function_qualname), function))
    return {};
  // Free variables have the last slots.
  const auto& slots =
      locals.layout_of({.address = objects.pointer(callback, objects.layout.function_code)}).variables;
  const std::vector<Address> values = closure_of(types, callback);
  for (size_t back = 1; back <= std::min(slots.size(), values.size()); ++back) {
    if (slots[slots.size() - back].name == variable) return values[values.size() - back];
  }
  return {};
}

Address shielded_by(Types& types, Locals& locals, Address future) {
  return linked_by(types, locals, future, "shield.<locals>._outer_done_callback", "inner");
}

Address source_of(Types& types, Locals& locals, Address future) {
  return linked_by(types, locals, future, "_chain_future.<locals>._call_check_cancel", "source");
}

}  // namespace unknot::python
