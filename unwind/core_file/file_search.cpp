#include "unwind/core_file/file_search.h"

#include <algorithm>
#include <filesystem>

#include "core/base/file.h"
#include "unwind/debug_info/debuginfod.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

namespace fs = std::filesystem;

// Debug info that was split off has the same build-id, and no code.
bool has_code(ElfFile& file) {
  return std::ranges::none_of(file.sections(), [](const Section& section) {
    return (section.header.sh_flags & SHF_EXECINSTR) != 0 && section.header.sh_type == SHT_NOBITS;
  });
}

}  // namespace

std::vector<FileOrigin> FileFinder::places_by_name(const WantedFile& wanted) const {
  const std::string name(base_name(wanted.path));
  std::vector<FileOrigin> places;
  if (wanted.is_program && !search_.executable.empty()) places.push_back({search_.executable});
  if (!search_.sysroot.empty()) {
    places.push_back({wanted.path, search_.sysroot});
    // Unpacked packages lack the links by which /lib and /usr/lib are one.
    places.push_back(
        {wanted.path.starts_with("/usr/") ? wanted.path.substr(4) : "/usr" + wanted.path, search_.sysroot});
  }
  for (const std::string& folder : search_.library_folders) places.push_back({fs::path(folder) / name});
  if (wanted.can_be_confirmed || !wanted.deleted) places.push_back({wanted.path});
  if (wanted.can_be_confirmed) places.push_back({fs::path(core_folder_) / name});
  return places;
}

const std::multimap<std::string, std::string>& FileFinder::paths_by_build_id() {
  if (by_build_id_) return *by_build_id_;
  auto& paths = by_build_id_.emplace();
  size_t count = 0;
  for (const std::string& folder : search_.library_folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         !error && entry != fs::end(entry) && ++count <= limits::searched_files; entry.increment(error)) {
      if (const auto file = ElfFile::open(open_regular_file(entry->path())))
        paths.emplace(file->build_id(), entry->path());
    }
  }
  return paths;
}

FoundFile FileFinder::find(const WantedFile& wanted) {
  FoundFile found;
  const auto take = [&](const FileOrigin& place) {
    Descriptor descriptor = open_regular_file(place.path, place.root);
    if (!descriptor) return false;
    // Resolved now, so that a link inside a sysroot is not followed out of it later.
    std::string our_path = place.root.empty() ? place.path : descriptor.real_path();
    auto file = ElfFile::open(std::move(descriptor));
    if (!file || !wanted.fits(*file) || (place.path != wanted.path && !has_code(*file))) {
      if (found.misfit.empty()) found.misfit = place.root + place.path;
      return false;
    }
    found.file = std::move(file);
    found.origin = {place.path, search_.sysroot};
    found.our_path = std::move(our_path);
    return true;
  };
  if (std::ranges::any_of(places_by_name(wanted), take) || wanted.build_id.empty()) return found;
  for (auto [same, end] = paths_by_build_id().equal_range(wanted.build_id); same != end; ++same) {
    if (take({same->second})) return found;
  }
  auto downloaded = debuginfod_ ? ElfFile::open(download(Download::executable, wanted.build_id)) : nullptr;
  if (downloaded && wanted.fits(*downloaded)) {
    found.file = std::move(downloaded);
    found.origin = {wanted.path, search_.sysroot};
  }
  return found;
}

}  // namespace unknot
