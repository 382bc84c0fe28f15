#include "cli/core_input.h"

#include <fmt/core.h>

#include <filesystem>
#include <ranges>

#include "system/detached_system.h"
#include "unwind/core_file/core_contents.h"

namespace unknot {
namespace {

namespace fs = std::filesystem;

// Sources are taken from the sysroot, and from this machine if it lacks them.
class CoreSystem final : public System {
 public:
  CoreSystem(const Descriptor& core, std::optional<User> user, const std::string& sysroot)
      : ours_(core, user) {
    if (!sysroot.empty()) copied_.emplace(core, user, sysroot);
  }

  std::optional<std::string> read_file(std::optional<ProcessId> process, std::string_view path,
                                       size_t limit) override {
    return is_copied(path) ? copied_->read_file(process, path, limit) : ours_.read_file(process, path, limit);
  }

  // A copy's time only tells when it was made.
  FileAge file_age(std::optional<ProcessId> process, std::string_view path) override {
    return is_copied(path) ? FileAge::touched : ours_.file_age(process, path);
  }

 private:
  bool is_copied(std::string_view path) { return copied_ && copied_->file_age({}, path) != FileAge::unknown; }

  DetachedSystem ours_;
  std::optional<DetachedSystem> copied_;
};

Result<void> make_absolute(std::string& path, std::string_view option, fs::file_type wanted) {
  if (path.empty()) return {};
  std::error_code error;
  if (fs::status(path, error).type() != wanted) {
    return fail_usage(fmt::format("{} {}: {}", option, path,
                                  error                                ? error.message()
                                  : wanted == fs::file_type::directory ? "it is not a folder"
                                                                       : "it is not a file"));
  }
  path = fs::absolute(path, error);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return {};
}

}  // namespace

std::vector<Option> file_search_options(FileSearch& search) {
  return {
      {"--sysroot", "DIR", "For a core from another machine: a copy of that machine's files",
       &search.sysroot},
      {"--exe", "FILE", "The program that a core is of", &search.executable},
      {"--lib-path", "DIR", "Look here for a core's libraries; may be repeated, or DIR:DIR",
       &search.library_folders},
  };
}

Result<FileSearch> checked(FileSearch search) {
  for (const std::string& list : std::exchange(search.library_folders, {})) {
    std::error_code error;
    const char separator = fs::is_directory(list, error) ? '\0' : ':';
    for (const auto folder : std::views::split(list, separator)) {
      if (!folder.empty()) search.library_folders.emplace_back(folder.begin(), folder.end());
    }
  }
  auto valid = make_absolute(search.sysroot, "--sysroot", fs::file_type::directory);
  if (valid) valid = make_absolute(search.executable, "--exe", fs::file_type::regular);
  for (std::string& folder : search.library_folders) {
    if (valid) valid = make_absolute(folder, "--lib-path", fs::file_type::directory);
  }
  if (!valid) return tl::unexpected(valid.error());
  return search;
}

Result<Snapshot> read_core(Input input, const FileSearch& search, const CaptureOptions& options,
                           ModuleCache& modules) {
  // Not `input.file`, which may be a copy of our own.
  const Descriptor as_given = open_regular_file(input.is_standard_input ? "/dev/stdin" : input.name);
  const bool is_minidump =
      FileBytes(input.file).read_bytes(Address(), minidump_magic.size()) == minidump_magic;
  const auto target = open_core(std::move(input.file), input.name, modules, search);
  if (!target) return tl::unexpected(target.error());
  CoreSystem system(as_given, (*target)->info().user, search.sysroot);
  auto snapshot = capture(**target, system, options);
  if (!snapshot) return snapshot;
  Process& process = snapshot->processes.front();
  // The report offers `unknot gdb CORE` only where that is all it takes.
  const bool suits_gdb = !is_minidump && (*target)->info().architecture == own_processor().architecture;
  const bool needs_options =
      !search.sysroot.empty() || !search.executable.empty() || !search.library_folders.empty();
  if (suits_gdb && !needs_options && as_given && !input.is_standard_input)
    process.debugger_target = input.name;
  if (!process.threads.empty()) return snapshot;
  // Neither the core's list of threads nor Python's is left, and the warnings say why.
  std::string reasons;
  for (const std::string& warning : snapshot->warnings) {
    if (warning.find(input.name) != std::string::npos) reasons += (reasons.empty() ? "" : " ") + warning;
  }
  return fail(fmt::format("no thread can be read from {}", input.name), reasons);
}

}  // namespace unknot
