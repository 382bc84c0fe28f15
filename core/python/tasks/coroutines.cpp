#include "core/python/tasks/coroutines.h"

#include <algorithm>
#include "core/python/limits.h"

namespace unknot::python {
namespace {

// `async for`, anext() and __await__ put wrappers in between, whose first member is what they wrap.
Address unwrapped(Types& types, Address awaitable) {
  for (const std::string_view wrapper :
       {"anext_awaitable", "async_generator_asend", "async_generator_athrow", "coroutine_wrapper"}) {
    const Type* type = types.of(awaitable);
    if (type != nullptr && type->name == wrapper)
      awaitable = types.objects.memory.follow(awaitable + types.objects.layout.object_size);
  }
  return awaitable;
}

// It is the top object of the value stack. 3.15 keeps an index above it.
Address awaited_by(Locals& locals, const PythonFrame& frame) {
  for (size_t depth = locals.stack_depth(frame).value_or(0); depth-- > 0;) {
    const Address top = locals.stack_slot(frame, depth);
    if (top && !tagged_int(top)) return top;
  }
  return {};
}

}  // namespace

Address generator_frame(const Objects& objects, Address generator) {
  const Layout& layout = objects.layout;
  if (layout.generator_frame_object) return objects.pointer(generator, layout.generator_frame_object);
  // 3.11 moved the frame into the generator. The states of a finished one follow that of a running one.
  const auto state = objects.get_signed(generator, layout.generator_state);
  return state && *state <= static_cast<int64_t>(layout.generator_executing.value)
             ? generator + layout.generator_frame
             : Address();
}

std::vector<PythonFrame> awaiting_frames(Types& types, CodeReader& codes, Locals& locals, Address coroutine) {
  std::vector<PythonFrame> frames;
  const auto awaited = [&](Address awaitable) -> std::optional<Address> {
    const Address generator = unwrapped(types, awaitable);
    if (!types.is(generator, Kind::generator)) return std::nullopt;
    const auto frame = read_frame(types.objects, codes, generator_frame(types.objects, generator));
    if (!frame) return std::nullopt;
    return awaited_by(locals, frames.emplace_back(*frame));
  };
  const size_t distinct = walk_list(coroutine, limits::awaits_per_task, awaited).nodes.size();
  frames.resize(distinct);
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace unknot::python
