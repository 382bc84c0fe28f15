#include "system/descriptor.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>

namespace unknot {
namespace {

constexpr int locate_only = O_PATH | O_CLOEXEC;

using Allows = std::function<bool(const struct stat&)>;

Descriptor enter(const Descriptor& folder, const char* name) {
  return Descriptor(openat(folder.number(), name, locate_only | O_NOFOLLOW));
}

// One name at a time, for what openat2 cannot do: start in one folder and stay inside another.
Descriptor walk(std::string path, const Descriptor& root, const Descriptor& working, const Allows& allows) {
  constexpr int most_links = 40;  // As in the kernel.
  struct stat top{};
  struct stat status{};
  if (fstat(root.number(), &top) != 0 || path.size() > PATH_MAX) return {};
  Descriptor place = enter(path.starts_with('/') ? root : working, ".");
  for (int links = 0; place && fstat(place.number(), &status) == 0 && (!allows || allows(status));) {
    path.erase(0, path.find_first_not_of('/'));
    if (path.empty()) return place;
    const std::string name = path.substr(0, path.find('/'));
    path.erase(0, name.size());
    if (name == ".." && status.st_dev == top.st_dev && status.st_ino == top.st_ino) continue;
    Descriptor next = enter(place, name.c_str());
    std::array<char, PATH_MAX> link;
    const ssize_t length = readlinkat(next.number(), "", link.data(), link.size());
    if (length <= 0) {
      place = std::move(next);
      continue;
    }
    if (++links > most_links) break;
    path.insert(0, link.data(), length);
    if (path.starts_with('/')) place = enter(root, ".");
  }
  return {};
}

bool is_made_by_kernel(const Descriptor& place) {
  constexpr std::array<uint32_t, 10> kinds{
      PROC_SUPER_MAGIC,   SYSFS_MAGIC,         DEBUGFS_MAGIC, TRACEFS_MAGIC,  SECURITYFS_MAGIC,
      CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,  EFIVARFS_MAGIC, NSFS_MAGIC};
  struct statfs status{};
  return fstatfs(place.number(), &status) == 0 &&
         std::ranges::count(kinds, static_cast<uint32_t>(status.f_type)) > 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string Descriptor::real_path() const {
  std::error_code error;
  return std::filesystem::read_symlink(path(), error);
}

uint64_t Descriptor::size() const {
  struct stat status{};
  return fstat(number_, &status) == 0 ? status.st_size : 0;
}

size_t Descriptor::read_at(uint64_t offset, std::span<std::byte> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        pread(number_, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    done += count;
  }
  return done;
}

Folders Folders::of(const std::string& root, const std::string& working) {
  return {Descriptor(open(root.c_str(), locate_only)), Descriptor(open(working.c_str(), locate_only))};
}

Descriptor locate(const std::string& path, const Folders& folders, const Allows& allows) {
  if (path.find('\0') != std::string::npos) return {};
  if (path.starts_with('/') && !allows) {
    open_how how{.flags = locate_only, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    Descriptor found(
        static_cast<int>(syscall(SYS_openat2, folders.root.number(), path.c_str(), &how, sizeof how)));
    // openat2 came with Linux 5.6, and older seccomp profiles refuse it.
    if (found || (errno != ENOSYS && errno != EPERM && errno != EAGAIN)) return found;
  }
  return walk(path, folders.root, folders.working, allows);
}

Descriptor open_located(const Descriptor& place) {
  struct stat status{};
  if (!place || fstat(place.number(), &status) != 0 || !S_ISREG(status.st_mode) || is_made_by_kernel(place))
    return {};
  return Descriptor(open(place.path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

Descriptor open_regular_file(const std::string& path, const std::string& root) {
  if (root.empty()) return open_located(Descriptor(open(path.c_str(), locate_only)));
  return open_located(locate(path, Folders::of(root, root)));
}

}  // namespace unknot
