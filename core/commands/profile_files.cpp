#include "core/commands/profile_files.h"

#include "core/report/profile/exports.h"

namespace unknot {
namespace {

using ProfileWriter = void (*)(const Report&, const View&, std::ostream&);

ProfileWriter writer_of(const ProfileFile& file) {
  if (file.format.empty()) {
    if (file.path.ends_with(".json")) return write_speedscope;
    return file.path.ends_with(".pprof") || file.path.ends_with(".pb") ? write_pprof : write_collapsed;
  }
  if (file.format == "collapsed") return write_collapsed;
  if (file.format == "speedscope") return write_speedscope;
  return file.format == "pprof" ? write_pprof : nullptr;
}

}  // namespace

std::vector<Option> ProfileFile::options() {
  return {
      {"--output", "FILE", "Also save the stacks for another program; - prints them instead", &path},
      {"-o", "FILE", "The same as --output", &path},
      {"--format", "NAME", "collapsed, speedscope or pprof (speedscope for .json, pprof for .pprof)",
       &format},
  };
}

Result<void> ProfileFile::check() const {
  if (writer_of(*this) == nullptr) return fail_usage("--format takes collapsed, speedscope or pprof");
  if (path.empty() && !format.empty()) return fail_usage("--format needs --output FILE");
  return {};
}

Result<void> ProfileFile::save(const Report& report, const View& view, Console& console) const {
  if (path.empty()) return {};
  const FileContent content = [&](std::ostream& out) { writer_of (*this)(report, view, out); };
  if (!replaces_text()) return console.save_file(path, content);
  content(console.out);
  return {};
}

}  // namespace unknot
