#include "core/reading/open_works.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/job/counters.h"
#include "core/job/limits.h"
#include "core/job/members.h"
#include "core/reading/job_reading.h"
#include "core/torch/work_kinds.h"

namespace unknot::limits {
inline constexpr size_t work_members = 20'000'000;  // Summed over all the open works of a job.
}  // namespace unknot::limits

namespace unknot {
namespace {

std::optional<size_t> index_of_rank(const JobReading& job, int number) {
  const auto rank = std::ranges::lower_bound(job.ranks, number, {}, &RankReading::rank);
  if (rank == job.ranks.end() || rank->rank != number) return std::nullopt;
  return static_cast<size_t>(rank - job.ranks.begin());
}

// A healthy process has unfinished works at most moments. While its other groups go on, a transfer that stays
// unfinished was only posted early.
bool stands_still(const Process& process, size_t index) {
  if (!process.samples.empty() && process.samples.back().threads.empty()) return false;
  if (!works_end(process)) return true;
  const auto& works = process.process_groups[index].works;
  return works && std::ranges::none_of(*works, &Work::point_to_point) &&
         std::ranges::all_of(process.samples, [&](const Sample& sample) {
           return sample.works_ended == false ||
                  std::ranges::count(sample.still_groups, static_cast<int>(index)) > 0;
         });
}

// Sibling groups may share a name. What a source does not tell makes no difference.
bool may_be_same_group(const ProcessGroup& one, const ProcessGroup& other) {
  const auto agree = [](Text left, Text right) { return left == right || left.empty() || right.empty(); };
  return one.name == other.name && agree(one.backend, other.backend) && agree(one.members, other.members);
}

const ProcessGroup* view_of(const RankReading& rank, const ProcessGroup& group) {
  const auto own = std::ranges::find_if(
      rank.groups, [&](const ProcessGroup* each) { return may_be_same_group(*each, group); });
  return own != rank.groups.end() ? *own : nullptr;
}

std::span<const Work> works_of(const ProcessGroup* group) {
  return group != nullptr && group->works ? std::span<const Work>(*group->works) : std::span<const Work>();
}

void choose_oldest_work(RankReading& rank) {
  const auto age = [](const Work& work) {
    return std::tuple(work.order.value_or(INT64_MAX), work.state != WorkState::timed_out,
                      -work.age.value_or(0));
  };
  for (const ProcessGroup* group : rank.groups) {
    rank.knows_works = rank.knows_works || group->works;
    const auto works = works_of(group);
    if (works.empty() || (rank.oldest_work != nullptr && age(*rank.oldest_work) <= age(works.front())))
      continue;
    rank.oldest_work = &works.front();
    rank.oldest_group = group;
  }
}

// By its counts alone. A work is counted before NCCL is called, and listed only once that call returns.
bool has_begun(const RankReading& rank, const ProcessGroup* own, int64_t number) {
  if (own == nullptr || !own->completed || own->enqueued < number) return false;
  const bool is_in_call = rank.oldest_work == nullptr && rank.collective && !rank.collective->is_indirect &&
                          rank.collective->group == nullptr;
  return own->completed < number || (is_in_call && own->enqueued == number);
}

class OpenWorks {
 public:
  explicit OpenWorks(JobReading& job) : job_(job) {}

  // A group's collectives end in order, and so do the transfers from one rank to another.
  void add(size_t rank, const ProcessGroup& group) {
    const int own = job_.ranks[rank].rank;
    std::set<Ends> queues;
    for (const Work& work : works_of(&group)) {
      const int peer = work.peer.value_or(-1);
      const Ends ends = !work.point_to_point  ? Ends(-1, -1)
                        : work.name == "recv" ? Ends(peer, own)
                                              : Ends(own, peer);
      if (!queues.insert(ends).second) continue;
      const GroupId id{group.backend.view(), group.name.view(), group.members.hash()};
      const Members& members = members_of(id, group);
      const int64_t number = work.point_to_point || !members.counts_agree ? 0 : work.number;
      const auto [known, is_new] =
          indices_.try_emplace({id, ends, number, members.ranks.empty() ? own : -1}, job_.open_works.size());
      job_.ranks[rank].open_works.push_back(known->second);
      if (!is_new) continue;
      OpenWork& open = job_.open_works.emplace_back(OpenWork{.rank = rank, .group = &group, .work = &work});
      if (work.point_to_point && !work.peer && !group.members.empty())
        place_possible_peers(open, members);
      else if (work.point_to_point)
        place_peer(open);
      else
        place_members(open, members);
    }
  }

 private:
  using Ends = std::pair<int, int>;
  using GroupId = std::tuple<std::string_view, std::string_view, size_t>;

  struct Members {
    std::vector<int> ranks;  // Empty if the group cannot be told from others.
    bool are_all = false;
    bool counts_agree = true;
  };

  const Members& members_of(const GroupId& id, const ProcessGroup& group) {
    const auto [known, is_new] = members_.try_emplace(id);
    if (is_new && placed_ < limits::work_members) {
      known->second = group.members.empty() ? members_seen(group) : Members{members_in(group.members), true};
      placed_ += group.members.empty() ? job_.ranks.size() : known->second.ranks.size();
      known->second.counts_agree = !group.counts_may_differ || have_kept_step(group, known->second.ranks);
    }
    return known->second;
  }

  // A dead device leaves its rank one collective behind. A wider gap comes from counted sends and receives.
  bool have_kept_step(const ProcessGroup& group, const std::vector<int>& members) const {
    std::set<int64_t> counts;
    for (const int member : members) {
      const auto index = index_of_rank(job_, member);
      const ProcessGroup* own = index ? view_of(job_.ranks[*index], group) : nullptr;
      if (own != nullptr && own->completed) counts.insert(*own->completed);
    }
    return counts.size() < 2 || *counts.rbegin() - 1 == *counts.begin();
  }

  // A log and gloo's dumps do not list a group's members.
  Members members_seen(const ProcessGroup& group) const {
    Members members;
    if (group.name == "0" || (group.name.empty() && group.size == job_.world_size)) {
      const int last = job_.world_size ? *job_.world_size - 1 : job_.ranks.back().rank;
      for (int rank = 0; rank <= last && rank < limits::ranks; ++rank) members.ranks.push_back(rank);
      members.are_all = job_.world_size.has_value();
      return members;
    }
    std::set<int> places;
    for (const RankReading& rank : job_.ranks) {
      const ProcessGroup* own = view_of(rank, group);
      if (own == nullptr) continue;
      // Two ranks in one place are in sibling groups.
      if (group.name.empty() || (own->rank >= 0 && !places.insert(own->rank).second)) return {};
      members.ranks.push_back(rank.rank);
    }
    return members;
  }

  void place_peer(OpenWork& open) const {
    open.unfinished = {{open.rank, open.work}};
    open.knows_members = open.work->peer.has_value();
    if (!open.knows_members) return;
    const auto peer = index_of_rank(job_, *open.work->peer);
    if (peer && job_.ranks[*peer].has_no_groups) return open.absent.push_back(*peer);
    if (!peer || !job_.ranks[*peer].knows_works || job_.ranks[*peer].advances)
      return open.unknown.push_back(*open.work->peer);
    const auto works = works_of(view_of(job_.ranks[*peer], *open.group));
    const auto other_half = std::ranges::find_if(works, [&](const Work& work) {
      return work.peer == job_.ranks[open.rank].rank && work.name != open.work->name;
    });
    if (other_half != works.end())
      open.unfinished.push_back({*peer, &*other_half});
    else
      open.absent.push_back(*peer);
  }

  // Only the Flight Recorder has the peers of a batch. A member that has no transfer under way may be one.
  void place_possible_peers(OpenWork& open, const Members& members) {
    open.unfinished = {{open.rank, open.work}};
    placed_ += members.ranks.size();
    for (const int member :
         placed_ <= limits::work_members ? std::span(members.ranks) : std::span<const int>()) {
      const auto index = index_of_rank(job_, member);
      const ProcessGroup* own = index ? view_of(job_.ranks[*index], *open.group) : nullptr;
      if (own != nullptr && own->works && std::ranges::none_of(*own->works, &Work::point_to_point))
        open.absent.push_back(*index);
    }
  }

  void place_members(OpenWork& open, const Members& members) {
    placed_ += members.ranks.size();
    if (members.ranks.empty() || placed_ > limits::work_members)
      return open.unfinished.push_back({open.rank, open.work});
    open.knows_members = members.are_all;
    open.is_numbered = members.counts_agree;
    const int64_t number = open.work->number;
    int64_t least_issued = INT64_MAX;
    std::vector<std::pair<size_t, const ProcessGroup*>> others;
    for (const int member : members.ranks) {
      const auto index = index_of_rank(job_, member);
      if (!index) {
        open.unknown.push_back(member);
        continue;
      }
      const ProcessGroup* own = view_of(job_.ranks[*index], *open.group);
      const auto works = works_of(own);
      const auto work = std::ranges::find_if(works, [&](const Work& each) {
        return !each.point_to_point && (each.number == number || !open.is_numbered);
      });
      if (work != works.end() || (open.is_numbered && has_begun(job_.ranks[*index], own, number))) {
        open.unfinished.push_back({*index, work != works.end() ? &*work : nullptr});
        least_issued = std::min(least_issued, own->enqueued.value_or(INT64_MAX));
      } else if (!open.is_numbered && own != nullptr) {
        open.absent.push_back(*index);
      } else {
        others.emplace_back(*index, own);
      }
    }
    place_others(open, others, least_issued);
  }

  // No member can have finished more than the others have issued. So a count past that is one of sends and
  // receives, if it may be, or else was read later.
  void place_others(OpenWork& open, std::span<const std::pair<size_t, const ProcessGroup*>> others,
                    int64_t least_issued) const {
    std::vector<size_t> idle;
    for (const auto& [index, own] : others) {
      const RankReading& rank = job_.ranks[index];
      std::optional<int64_t> issued = own != nullptr ? own->enqueued : std::nullopt;
      if (own != nullptr && !issued && own->works && own->operations <= least_issued)
        issued = own->operations;
      if (own != nullptr && !issued && own->completed >= open.work->number) issued = own->completed;
      // Without a watchdog, nothing says whether an issued work has ended.
      if (own != nullptr && own->enqueued >= open.work->number && !own->completed) issued.reset();
      if (issued) {
        (*issued < open.work->number ? open.absent : open.finished).push_back(index);
        open.is_outdated |= own->completed > least_issued && needs_every_member(open.work->name);
      } else if (rank.has_no_groups) {
        open.absent.push_back(index);
      } else if (rank.knows_works && rank.oldest_work == nullptr && !rank.advances) {
        idle.push_back(index);
      } else {
        open.unknown.push_back(rank.rank);
      }
    }
    // With nothing unfinished and no count, they are either late or done. The majority decides.
    const bool are_late = open.finished.empty() && idle.size() <= open.unfinished.size();
    for (const size_t index : idle) {
      if (are_late)
        open.absent.push_back(index);
      else
        open.unknown.push_back(job_.ranks[index].rank);
    }
  }

  JobReading& job_;
  std::map<GroupId, Members> members_;
  std::map<std::tuple<GroupId, Ends, int64_t, int>, size_t> indices_;
  size_t placed_ = 0;
};

}  // namespace

void gather_groups(const Snapshot& snapshot, JobReading& job) {
  // The fullest account of a group counts.
  for (const Origin origin : {Origin::flight_recorder, Origin::live, Origin::core, Origin::text}) {
    for (const Process& process : snapshot.processes) {
      if (process.origin != origin || !process.rank) continue;
      RankReading& rank = job.ranks[*index_of_rank(job, *process.rank)];
      if (origin == Origin::text && !rank.groups.empty() && rank.groups.front()->works) continue;
      for (size_t i = 0; i < process.process_groups.size(); ++i) {
        if (!stands_still(process, i)) continue;
        const ProcessGroup& group = process.process_groups[i];
        const auto known = std::ranges::find_if(
            rank.groups, [&](const ProcessGroup* each) { return may_be_same_group(*each, group); });
        if (known == rank.groups.end())
          rank.groups.push_back(&group);
        else if (!(*known)->works && group.works)
          *known = &group;
      }
    }
  }
  for (RankReading& rank : job.ranks) choose_oldest_work(rank);
}

void find_open_works(JobReading& job) {
  OpenWorks works(job);
  for (size_t rank = 0; rank < job.ranks.size(); ++rank) {
    for (const ProcessGroup* group : job.ranks[rank].groups) {
      if (group->works) works.add(rank, *group);
    }
  }
}

}  // namespace unknot
