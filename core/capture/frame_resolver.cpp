#include "core/capture/frame_resolver.h"

#include "core/base/file.h"
#include "core/base/scan.h"
#include "core/names/cython_name.h"
#include "core/python/line_table.h"

namespace unknot {

FrameResolver::FrameResolver(Target& target, const ProcessCopy& copy, System& system)
    : target_(target), values_(copy.values.get()), sources_(system, copy.info.pid) {
  if (!copy.runtime) return;
  qualnames_.emplace(objects_.emplace(*copy.memory, copy.runtime->layout));
  for (const python::ThreadState& state : copy.python.threads) qualnames_->learn_from(state.stack);
}

std::vector<Frame> FrameResolver::resolve(const MergedThread& thread) {
  std::vector<Frame> frames;
  frames.reserve(thread.order.size());
  for (const MergedFrame& merged : thread.order) {
    Frame& frame =
        frames.emplace_back(merged.kind == FrameKind::native ? resolve(thread.native.frames[merged.index])
                                                             : resolve(thread.python[merged.index]));
    if (merged.kind == FrameKind::python)
      frame.variables = values_->variables_of(thread.python[merged.index]);
    frame.eval_loop = merged.eval_loop;
    frame.after_gap = merged.after_gap;
  }
  settle_cython_names(frames);
  return frames;
}

Text FrameResolver::function_of(const NativeFrame& native, const NativeName& name) {
  const auto prefix = cython_generator_prefix(name.symbol.view());
  if (!prefix) return name.function;
  const auto [known, is_new] = generator_names_.try_emplace(name.symbol, name.function);
  if (!is_new) return known->second;
  for (const Text sibling : target_.functions_starting_with(*prefix, native.pc)) {
    if (const auto found = cython_generator_name(*prefix, names_.of(sibling).symbol.view()))
      known->second = Text(*found);
  }
  return known->second;
}

Frame FrameResolver::resolve(const NativeFrame& native) {
  const NativeName name = names_.of(native.symbol);
  const auto [module, is_new] = module_names_.try_emplace(native.module);
  if (is_new) module->second = Text(base_name(native.module.view()));
  return {
      .inlined = native.inlined,
      .signal_trampoline = native.signal_trampoline,
      .line = native.line,
      .function = function_of(native, name),
      .symbol = name.symbol,
      .module = module->second,
      .file = native.file,
      .module_offset = native.module_offset,
  };
}

const Frame& FrameResolver::resolve(const python::PythonFrame& python) {
  const python::Code& code = *python.code;
  const auto [known, is_new] = python_frames_.try_emplace({&code, python.offset});
  if (!is_new) return known->second;
  const int line = python::line_at(objects_->layout.minor, code.line_table, code.first_line, python.offset);
  known->second = {
      .kind = FrameKind::python,
      .source_changed = sources_.has_changed(code, line),
      .line = line,
      .function = code.name,
      .qualname = qualnames_->of(python),
      .file = code.file,
      .source = Text(trim(sources_.line(code.file, line).value_or(""))),
  };
  return known->second;
}

}  // namespace unknot
