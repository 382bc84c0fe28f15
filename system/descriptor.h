// An open file that closes itself, and opening one without ever blocking on it.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>

namespace unknot {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // A name by which this process can open the same file.
  std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }
  // Where the kernel has opened it, past any symbolic link.
  std::string real_path() const;
  uint64_t size() const;
  // Fills the front of `buffer`, and says how many bytes that took.
  size_t read_at(uint64_t offset, std::span<std::byte> buffer) const;

 private:
  int number_ = -1;
};

// Where a process's paths start.
struct Folders {
  Descriptor root;
  Descriptor working;

  static Folders of(const std::string& root, const std::string& working);
};

// A handle that reads nothing. No symbolic link leads out of the root. `allows` is asked about each folder
// on the way, and about the file.
Descriptor locate(const std::string& path, const Folders& folders,
                  const std::function<bool(const struct stat&)>& allows = {});
// For reading, if it is a regular file that holds data: not one of /proc or /sys, whose reading can block.
Descriptor open_located(const Descriptor& place);

// Opens nothing else: a pipe would block, and opening a device can act on it.
// With `root`, an absolute path and the symbolic links on its way are taken as inside that folder.
Descriptor open_regular_file(const std::string& path, const std::string& root = {});

}  // namespace unknot
