// What the rules say about the samples of a profile, and sums over them.
#pragma once

#include <span>
#include <vector>

#include "core/snapshot/snapshot.h"

namespace unknot {

enum class TimeUse : uint8_t {
  computing,
  garbage_collection,
  gil,
  lock,
  collective,
  gpu,
  data_loader,
  other_wait,
  idle,  // In a pool, without work.
};

struct ProfiledFrame {
  const Frame* frame = nullptr;
  bool folded = false;
  bool user = false;
  bool system = false;
};

// One count of a profile.
struct ProfileEntry {
  const ProfiledThread* thread = nullptr;
  const ProfileCount* count = nullptr;
  TimeUse use = TimeUse::computing;
  std::optional<WaitKind> wait;
  Text name;  // Of the collective, or of the pool.
  double seconds = 0;
  double cpu_seconds = 0;
  std::vector<ProfiledFrame> frames;  // Innermost first.
  bool is_active = false;             // Its thread does the process's work, and not only sleeps beside it.
  bool is_lead = false;               // Its thread speaks for the process.

  double time(bool cpu) const { return cpu ? cpu_seconds : seconds; }
  // The innermost frame of the user's own, or else the innermost that is not folded. Null without frames.
  const ProfiledFrame* own_frame() const;
};

using ProfileEntries = std::vector<const ProfileEntry*>;

// All the recordings of one rank, or of one process.
struct ProfiledProcess {
  size_t process = 0;  // The last of them in the snapshot.
  double seconds = 0;
  std::optional<int64_t> collectives;
  std::vector<ProfileEntry> entries;

  ProfileEntries entries_where(bool ProfileEntry::* flag) const;
};

struct ProfileReading {
  std::vector<ProfiledProcess> processes;  // The ranks first, in their order.
};

struct FunctionTime {
  ProfiledFrame place;  // Its line through which most of the time goes.
  double own = 0;
  double total = 0;  // With all that it calls.
  size_t depth = 0;
};

// Equal for the frames of one function, in any process.
size_t function_key(const Frame& frame);

enum class OwnTime : uint8_t { of_innermost_frame, of_users_frame };

// The most own time first. Folded frames are left out.
std::vector<FunctionTime> time_by_function(const ProfileEntries& entries, OwnTime owner, bool cpu = false);
double time_of(const ProfileEntries& entries, std::initializer_list<TimeUse> uses);
double time_of(const ProfileEntries& entries);

}  // namespace unknot
