#include "system/target_files.h"

#include <fcntl.h>

#include <filesystem>

namespace unknot {
namespace {

struct Times {
  double modified = 0;
  double changed = 0;
  double born = 0;  // 0 where the file system does not keep it.
};

std::optional<Times> times_of(const std::string& path, const Folders& folders, mode_t type) {
  struct statx status{};
  const Descriptor place = locate(path, folders);
  if (!place || statx(place.number(), "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
      (status.stx_mode & S_IFMT) != type) {
    return std::nullopt;
  }
  const auto seconds = [](statx_timestamp time) {
    return static_cast<double>(time.tv_sec) + time.tv_nsec / 1e9;
  };
  return Times{seconds(status.stx_mtime), seconds(status.stx_ctime),
               (status.stx_mask & STATX_BTIME) != 0 ? seconds(status.stx_btime) : 0};
}

Descriptor open_for(const Credentials& reader, const std::string& path, const Folders& folders) {
  const ActingAs acting(reader);
  if (acting) return open_located(locate(path, folders));
  const auto allows = [&](const struct stat& file) {
    return reader.mode_allows(file, S_ISDIR(file.st_mode) ? S_IXOTH : S_IROTH);
  };
  return open_located(locate(path, folders, allows));
}

bool is_same_file(const Descriptor& one, const Descriptor& other) {
  struct stat first{};
  struct stat second{};
  return fstat(one.number(), &first) == 0 && fstat(other.number(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

std::optional<std::string> TargetFiles::read(std::string_view path, size_t limit) const {
  Descriptor file;
  for (const Credentials& reader : readers) {
    Descriptor opened = open_for(reader, std::string(path), folders);
    // A link on the way could be turned elsewhere between two openings.
    if (!opened || (file && !is_same_file(file, opened))) return std::nullopt;
    file = std::move(opened);
  }
  const uint64_t size = file.size();
  if (!file || size > limit) return std::nullopt;
  std::string content(size, '\0');
  content.resize(file.read_at(0, std::as_writable_bytes(std::span(content))));
  return content;
}

// Installers set a file's mtime as they like. Nobody sets its ctime, but chmod and a new hard link move it.
FileAge TargetFiles::age(std::string_view path, double start) const {
  const auto file = times_of(std::string(path), folders, S_IFREG);
  if (!file) return FileAge::unknown;
  if (file->changed <= start) return FileAge::older;
  if (file->born > start || (file->modified > start && file->modified <= file->changed))
    return FileAge::newer;
  // An older file that is moved or linked into place, as by uv and conda, changes with its folder.
  // The rest of its package follows within moments.
  constexpr double clock_tick = 0.02, one_installation = 60;
  const auto folder = times_of(std::filesystem::path(path).parent_path() / ".", folders, S_IFDIR);
  const bool with_folder = folder && folder->modified > std::max(start, file->changed - clock_tick) &&
                           folder->modified < file->changed + one_installation;
  return with_folder ? FileAge::newer : FileAge::touched;
}

std::optional<double> TargetFiles::modified(std::string_view path) const {
  const auto file = times_of(std::string(path), folders, S_IFREG);
  return file ? std::optional(file->modified) : std::nullopt;
}

}  // namespace unknot
