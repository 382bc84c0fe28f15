#include "core/capture/sampling/sample_frames.h"

#include "core/base/file.h"
#include "core/capture/frame_words.h"
#include "core/capture/merge.h"
#include "core/names/cython_name.h"
#include "core/python/line_table.h"
#include "core/python/qualnames.h"
#include "core/target/page_cache.h"

namespace unknot {

void SampleFrames::learn_names(std::span<const python::PythonFrame> frames, Memory& memory) {
  const auto is_new = [&](const python::PythonFrame& frame) {
    return frame.code->qualname.empty() && !qualnames_.contains(definition_of(*frame.code));
  };
  if (std::ranges::none_of(frames, is_new)) return;
  PageCache pages(memory);
  const python::Objects objects(pages, runtime_->layout);
  python::Qualnames search(objects);
  search.learn_from({{frames.begin(), frames.end()}});
  for (const python::PythonFrame& frame : frames) {
    if (is_new(frame)) qualnames_[definition_of(*frame.code)] = search.of(frame);
  }
}

Frame SampleFrames::named(const NativeFrame& native) {
  const NativeName name = names_.of(native.symbol);
  const auto [module, is_new] = module_names_.try_emplace(native.module);
  if (is_new) module->second = Text(base_name(native.module.view()));
  return {.inlined = native.inlined,
          .signal_trampoline = native.signal_trampoline,
          .line = native.line,
          .function = name.function,
          .symbol = name.symbol,
          .module = module->second,
          .file = native.file};
}

Frame SampleFrames::named(const python::PythonFrame& python) {
  const python::Code& code = *python.code;
  return {.kind = FrameKind::python,
          .line = python::line_at(runtime_->layout.minor, code.line_table, code.first_line, python.offset),
          .function = code.name,
          .qualname = code.qualname.empty() ? qualnames_[definition_of(code)] : code.qualname,
          .file = code.file};
}

std::vector<Frame> SampleFrames::merge(const NativeStack& native, std::span<const python::PythonFrame> python,
                                       Memory& stack) {
  const auto words = [&](size_t index) { return slot_words(stack, native.frames[index]); };
  std::vector<Frame> frames;
  frames.reserve(native.frames.size() + python.size());
  for (const MergedFrame& merged :
       merge_stacks(native, python, runtime_ ? runtime_->module : Text(), words)) {
    Frame& frame = frames.emplace_back(merged.kind == FrameKind::native ? named(native.frames[merged.index])
                                                                        : named(python[merged.index]));
    frame.eval_loop = merged.eval_loop;
    frame.after_gap = merged.after_gap;
  }
  settle_cython_names(frames);
  return frames;
}

}  // namespace unknot
