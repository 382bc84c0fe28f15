#include "core/diagnose/job/open_work_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "core/diagnose/job/work_roots.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"
#include "core/wording/work_words.h"

namespace unknot {

std::vector<int> OpenWorkWords::issuers(const std::vector<OpenWork::Issued>& issued) const {
  std::vector<int> ranks;
  ranks.reserve(issued.size());
  for (const OpenWork::Issued& each : issued) ranks.push_back(job_.ranks[each.rank].rank);
  return ranks;
}

std::string OpenWorkWords::kind(const RankReading& rank, const Work& work) {
  const bool is_barrier = rank.is_at(&work) && rank.collective && rank.collective->name == "barrier" &&
                          rank.collective->group == rank.oldest_group;
  return is_barrier ? "barrier" : work_words(work);
}

std::string OpenWorkWords::place(const RankReading& rank, const ProcessGroup& group, const Work& work) {
  return fmt::format("{} ({}){}", kind(rank, work), work_position(group, work), work_site(work));
}

std::string OpenWorkWords::waiters(const OpenWork& open) const {
  const Sides sides = sides_of(open);
  std::vector<OpenWork::Issued> issued = sides.size() > 1 ? sides.front() : open.unfinished;
  OpenWork::Issued first = sides.empty() ? OpenWork::Issued{open.rank, open.work} : sides.front().front();
  // Some may only have it queued behind something else.
  const auto is_held = [&](const OpenWork::Issued& each) {
    return each.work == nullptr || job_.ranks[each.rank].is_at(each.work);
  };
  if (std::ranges::any_of(issued, is_held)) std::erase_if(issued, std::not_fn(is_held));
  if (open.work->point_to_point && !issued.empty()) issued = {first = issued.front()};
  return fmt::format("{} in {}", ranks_with_verb(issuers(issued), "waits", "wait"),
                     place(job_.ranks[first.rank], *open.group, *first.work));
}

std::string OpenWorkWords::standings(const OpenWork& open) const {
  std::string text = capitalised(waiters(open));
  const Work& work = *open.work;
  const bool has_timed_out = work.state == WorkState::timed_out;
  if (work.age)
    text += has_timed_out ? fmt::format(", and timed out after {:.0f} s", *work.age)
                          : fmt::format(", issued {:.0f} s ago", *work.age);
  if ((has_timed_out || work.age) && work.input_elements && sides_of(open).size() < 2)
    text += " with " + counted(static_cast<size_t>(*work.input_elements), "element");
  const auto add = [&](const std::vector<int>& ranks, std::string_view what) {
    if (!ranks.empty()) text += fmt::format("; {} {}", ranks_with_verb(ranks, "has", "have"), what);
  };
  std::vector<OpenWork::Issued> queued = open.unfinished;
  std::erase_if(queued, [&](const auto& each) {
    return each.work == nullptr || job_.ranks[each.rank].is_at(each.work);
  });
  if (queued.size() < open.unfinished.size()) add(issuers(queued), "it queued behind other work");
  add(numbers(open.absent), !work.point_to_point ? "not begun it"
                            : work.peer          ? "not begun the other half"
                                                 : "no send or receive under way");
  add(numbers(open.finished), "finished it");
  if (job_.is_whole_job || !job_.ranks.front().lead) add(open.unknown, "left no record of it");
  return text + ".";
}

}  // namespace unknot
