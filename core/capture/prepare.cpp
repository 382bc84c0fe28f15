#include "core/capture/prepare.h"

#include <fmt/core.h>

#include "core/base/file.h"
#include "core/rules/limits.h"

namespace unknot {

Result<Prepared> prepare(Target& target, const std::string& layout_file) {
  std::optional<python::Layout> custom;
  if (!layout_file.empty()) {
    const auto layout =
        read_regular_file(layout_file, limits::settings_file_bytes).and_then(python::parse_custom_layout);
    if (!layout) {
      return fail_usage(fmt::format("{} is not a layout table: {}", layout_file, layout.error().cause),
                        "Make one with unknot-layout.");
    }
    custom = *layout;
  }
  const auto runtime = python::find_runtime(target, custom);
  if (!runtime) return Prepared{.warnings = {in_one_line(runtime.error())}};
  Prepared prepared{*runtime};
  if (custom && *runtime &&
      (custom->minor != (*runtime)->layout.minor ||
       custom->free_threaded != (*runtime)->layout.free_threaded)) {
    prepared.warnings.push_back(fmt::format("{} is for another Python (3.{}{}), and was not used",
                                            layout_file, custom->minor, custom->free_threaded ? "t" : ""));
  }
  return prepared;
}

}  // namespace unknot
