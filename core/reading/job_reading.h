// A snapshot read as one distributed job: where each rank is, and which ranks do the same.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "core/reading/absent_ranks.h"
#include "core/reading/open_works.h"
#include "core/reading/report.h"

namespace unknot {

// A rank's wait for the other ranks.
struct CollectiveWait {
  Text name;                 // "all_reduce". Empty if nothing tells.
  size_t frame = 0;          // The outermost frame of the lead thread that shows the wait.
  bool is_indirect = false;  // It waits for queued work, as on a GPU, which may or may not be a collective.
  bool is_rendezvous = false;
  const ProcessGroup* group = nullptr;  // The one that has a collective outstanding, if that is known.
};

struct RankReading {
  int rank = 0;
  size_t process = 0;
  std::optional<ThreadRef> lead;  // The thread that speaks for the rank. Missing if it shows no threads.
  std::optional<CollectiveWait> collective;
  bool awaits_data = false;     // From its DataLoader.
  bool stopped = false;         // By a signal or a debugger.
  std::vector<size_t> workers;  // Processes.
  // From all the sources that show this rank. Without `knows_works`, they have only counters.
  std::vector<const ProcessGroup*> groups;
  bool knows_works = false;
  const Work* oldest_work = nullptr;  // Of all its groups. Later ones may be queued behind it.
  const ProcessGroup* oldest_group = nullptr;
  std::vector<size_t> open_works;  // Those that it waits in, as indices into JobReading::open_works.
  // It waits in its oldest work, wherever its threads are. With gloo, a thread that is there says more.
  bool waits_in_work = false;
  bool advances = false;       // Works end in some of its groups. Those are left out of `groups`.
  bool has_no_groups = false;  // Its memory was read, and it has made none yet or has destroyed them.

  bool has_timed_out() const { return oldest_work != nullptr && oldest_work->state == WorkState::timed_out; }
  bool is_at(const Work* work) const {
    return work != nullptr && (work == oldest_work || (work->order && work->order == oldest_work->order));
  }
};

// Ranks whose lead threads pass through the same places, into the same collective.
struct RankClass {
  std::vector<size_t> members;  // Indices into JobReading::ranks, ascending.
  std::vector<int> ranks;
};

struct JobReading {
  std::vector<RankReading> ranks;  // By rank.
  std::vector<RankClass> classes;  // The largest first.
  std::optional<int> world_size;
  bool is_whole_job = false;  // False if the user asked for one process, which happens to be a rank.
  AbsentRanks absent;
  std::vector<OpenWork> open_works;

  bool waits_in_works() const { return std::ranges::any_of(ranks, &RankReading::waits_in_work); }
};

// Or, in a text that does not say which that is, the likeliest.
std::optional<ThreadRef> main_thread(const Report& report, size_t process);
bool is_main_thread(const Report& report, ThreadRef ref);

// What the frames under the user's own code say. The outermost has the name that the user called it by.
std::optional<CollectiveWait> wait_in_frames(const Report& report, ThreadRef ref);

// Whether its lead thread is in a collective that the host carries out itself, as gloo's.
bool waits_on_host(const Report& report, const RankReading& rank);

// Null unless this thread speaks for a rank.
const RankReading* rank_led_by(const Report& report, ThreadRef ref);

// The outermost frame of a thread's wait for its DataLoader.
std::optional<size_t> data_wait_frame(const Report& report, ThreadRef ref);
// A job's launcher or helper, or a worker with nothing to do: they wait whether the job hangs or not.
bool is_bystander(const Report& report, size_t process);

// Null unless some process has a rank. Needs the report's readings.
std::shared_ptr<const JobReading> read_job(const Report& report);

}  // namespace unknot
