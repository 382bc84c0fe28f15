#include "system/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/units.h"
#include "system/proc_files.h"

namespace unknot {
namespace {

constexpr uint32_t nobody = 65534;
constexpr uint64_t reads_every_file = 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH;

struct Capabilities {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> data{};

  Capabilities() { syscall(SYS_capget, &header, data.data()); }
  // Those that bear on files are all in the first word.
  uint32_t& effective() { return data[0].effective; }
  bool apply() { return syscall(SYS_capset, &header, data.data()) == 0; }
};

Credentials our_credentials() {
  Credentials ours{geteuid(), getegid(), std::vector<uint32_t>(std::max(getgroups(0, nullptr), 0)),
                   Capabilities().effective()};
  ours.groups.resize(std::max(getgroups(static_cast<int>(ours.groups.size()), ours.groups.data()), 0));
  return ours;
}

// The raw calls change this thread alone; glibc's setgroups would change all of a debugger's.
bool take_on(const Credentials& wanted) {
  const bool has_groups = syscall(SYS_setgroups, wanted.groups.size(), wanted.groups.data()) == 0;
  setfsgid(wanted.gid);
  setfsuid(wanted.uid);
  Capabilities capabilities;
  capabilities.effective() = (capabilities.effective() & ~reads_every_file) |
                             (wanted.capabilities & reads_every_file & capabilities.data[0].permitted);
  // These two calls report no failure, only the id from before.
  return capabilities.apply() && has_groups && static_cast<uint32_t>(setfsgid(wanted.gid)) == wanted.gid &&
         static_cast<uint32_t>(setfsuid(wanted.uid)) == wanted.uid;
}

// The last of the real, effective, saved and file-system ids.
std::optional<uint32_t> id_for_files(std::string_view ids) {
  return parse_number<uint32_t>(ids.substr(ids.rfind('\t') + 1));
}

}  // namespace

std::optional<Credentials> Credentials::in_status(std::string_view status) {
  const auto uid = id_for_files(status_field(status, "Uid"));
  const auto gid = id_for_files(status_field(status, "Gid"));
  if (!uid || !gid) return std::nullopt;
  Credentials found{*uid, *gid, {}, parse_number<uint64_t>(status_field(status, "CapEff"), 16).value_or(0)};
  std::string_view groups = status_field(status, "Groups");
  while (const auto group = parse_number<uint32_t>(take_field(groups))) found.groups.push_back(*group);
  return found;
}

Credentials Credentials::of_user(uint32_t uid, std::optional<uint32_t> gid) {
  if (uid == geteuid()) return our_credentials();
  Credentials user{uid, gid.value_or(nobody), {}, uid == 0 ? reads_every_file : 0};
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> text(16 * limits::KiB);
  if (getpwuid_r(uid, &entry, text.data(), text.size(), &found) != 0 || found == nullptr) return user;
  user.gid = gid.value_or(entry.pw_gid);
  int count = 0;
  getgrouplist(entry.pw_name, user.gid, nullptr, &count);
  user.groups.resize(count);
  if (getgrouplist(entry.pw_name, user.gid, user.groups.data(), &count) < 0) count = 0;
  user.groups.resize(count);
  return user;
}

Credentials Credentials::of_nobody() { return {nobody, nobody}; }

bool Credentials::mode_allows(const struct stat& file, mode_t access) const {
  if ((capabilities & reads_every_file) != 0) return true;
  const bool in_group = file.st_gid == gid || std::ranges::count(groups, file.st_gid) > 0;
  return (file.st_mode & access << (file.st_uid == uid ? 6 : in_group ? 3 : 0)) != 0;
}

ActingAs::ActingAs(const Credentials& theirs) {
  Credentials ours = our_credentials();
  const bool same_user = theirs.uid == ours.uid && (ours.capabilities & reads_every_file) == 0;
  if (same_user || (theirs.capabilities & reads_every_file) != 0) return;
  ours_ = std::move(ours);
  // Any change of credentials resets these two.
  dumpable_ = prctl(PR_GET_DUMPABLE);
  prctl(PR_GET_PDEATHSIG, &parent_death_signal_);
  in_effect_ = take_on(theirs);
  if (!in_effect_) take_on(*ours_);
}

ActingAs::~ActingAs() {
  if (!ours_) return;
  take_on(*ours_);
  prctl(PR_SET_DUMPABLE, dumpable_);
  prctl(PR_SET_PDEATHSIG, parent_death_signal_);
}

}  // namespace unknot
