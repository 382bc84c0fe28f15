// Merges and names the frames of samples. Unlike FrameResolver, it lives as long as the process is sampled.
#pragma once

#include <map>
#include <tuple>

#include "core/names/native_name.h"
#include "core/python/frames.h"
#include "core/python/runtime.h"
#include "core/target/target.h"

namespace unknot {

class SampleFrames {
 public:
  explicit SampleFrames(const std::optional<python::Runtime>& runtime) : runtime_(runtime) {}

  // Up to 3.10 a qualified name must be searched for, while the process lives.
  void learn_names(std::span<const python::PythonFrame> frames, Memory& memory);
  // `stack` has the thread's stack as it was.
  std::vector<Frame> merge(const NativeStack& native, std::span<const python::PythonFrame> python,
                           Memory& stack);

 private:
  using Definition = std::tuple<std::string_view, std::string_view, int>;

  static Definition definition_of(const python::Code& code) {
    return {code.file.view(), code.name.view(), code.first_line};
  }
  Frame named(const NativeFrame& native);
  Frame named(const python::PythonFrame& python);

  std::optional<python::Runtime> runtime_;
  NativeNames names_;
  std::unordered_map<Text, Text> module_names_;
  std::map<Definition, Text> qualnames_;
};

}  // namespace unknot
