// From frames with addresses in the target to frames with names and lines, which stand alone.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "core/capture/merged_threads.h"
#include "core/capture/source_files.h"
#include "core/names/native_name.h"
#include "core/python/qualnames.h"

namespace unknot {

class FrameResolver {
 public:
  FrameResolver(Target& target, const ProcessCopy& copy, System& system);

  // In the order of `thread.order`.
  std::vector<Frame> resolve(const MergedThread& thread);
  // Without its variables.
  const Frame& resolve(const python::PythonFrame& python);
  void add_warnings(std::vector<std::string>& warnings) const { sources_.add_warnings(warnings); }

 private:
  Frame resolve(const NativeFrame& native);
  Text function_of(const NativeFrame& native, const NativeName& name);

  Target& target_;
  std::optional<python::Objects> objects_;
  std::optional<python::Qualnames> qualnames_;
  PythonValues* values_;
  SourceFiles sources_;
  NativeNames names_;
  std::unordered_map<Text, Text> module_names_;
  std::unordered_map<Text, Text> generator_names_;
  std::map<std::pair<const python::Code*, int64_t>, Frame> python_frames_;
};

}  // namespace unknot
