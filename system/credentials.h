// Whose rights a file is opened with, so that a target never gets us to read what it could not.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace unknot {

struct Credentials {
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;
  uint64_t capabilities = 0;

  // From a status file in /proc.
  static std::optional<Credentials> in_status(std::string_view status);
  // With the groups that this machine gives the user, and its primary one unless `gid` is given.
  static Credentials of_user(uint32_t uid, std::optional<uint32_t> gid = std::nullopt);
  static Credentials of_nobody();

  // By the mode bits alone. `access` is S_IROTH or S_IXOTH.
  bool mode_allows(const struct stat& file, mode_t access) const;
};

// While it lives, the kernel checks this thread's access to files as it would theirs, with ACLs and all.
class ActingAs {
 public:
  explicit ActingAs(const Credentials& theirs);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

  // False if we lack the privilege to take on another user.
  explicit operator bool() const { return in_effect_; }

 private:
  std::optional<Credentials> ours_;  // If anything was changed.
  int dumpable_ = 0;
  int parent_death_signal_ = 0;
  bool in_effect_ = true;
};

}  // namespace unknot
