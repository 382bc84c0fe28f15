#include "core/report/html/wait_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/diagnose/task_deadlock.h"
#include "core/report/html/rank_cells.h"
#include "core/wording/frame_words.h"
#include "core/wording/task_words.h"
#include "core/wording/thread_words.h"
#include "core/wording/wait_words.h"

namespace unknot::html {
namespace {

using Tone = Box::Tone;

constexpr size_t most_boxes = 12;
constexpr size_t longest_chain = 5;
constexpr size_t place_width = 90;

std::string ranks_title(const std::vector<int>& ranks) {
  return (ranks.size() == 1 ? "Rank " : "Ranks ") + number_ranges({ranks.begin(), ranks.end()});
}

class PictureMaker {
 public:
  PictureMaker(const Content& content, const Finding& finding)
      : report_(content.report), list_(content.list), finding_(finding) {}

  Picture make() const {
    if (finding_.about_tasks) return task_cycle();
    switch (finding_.kind) {
      case FindingKind::deadlock: return thread_cycle();
      case FindingKind::abandoned_lock:
      case FindingKind::blocked: return thread_chain();
      case FindingKind::straggler: return straggler();
      case FindingKind::collective_mismatch: return mismatch();
      case FindingKind::missing_rank: return missing_ranks();
      default: return {};
    }
  }

 private:
  Box box_of(std::span<const ThreadRef> threads, Tone tone) const {
    const ThreadRef ref = threads.front();
    return {tone, threads_title(report_, threads), thread_whereabouts(report_, ref, place_width),
            list_.link_to(ref), wait_words(report_, ref)};
  }

  std::optional<size_t> process_of(const Releaser& releaser, ThreadRef waiter) const {
    const Process& own = report_.process(waiter);
    if (!releaser.pid || releaser.pid == own.pid) return waiter.process;
    const auto& processes = report_.snapshot.processes;
    const auto found = std::ranges::find_if(processes, [&](const Process& process) {
      return process.pid == releaser.pid && process.host == own.host;
    });
    return found == processes.end() ? std::nullopt : std::optional<size_t>(found - processes.begin());
  }

  // The thread that can end the wait. Where any of a process could, one that is at fault.
  std::optional<ThreadRef> thread_of(const Releaser& releaser, ThreadRef waiter) const {
    const auto process = process_of(releaser, waiter);
    if (!process || releaser.presence != Presence::present) return std::nullopt;
    if (releaser.tid) return report_.find_thread(*process, *releaser.tid);
    const auto among = [&](const Finding& finding) -> std::optional<ThreadRef> {
      for (const ThreadRef ref : finding.threads) {
        if (ref.process == *process && ref != waiter) return ref;
      }
      return std::nullopt;
    };
    if (const auto member = among(finding_)) return member;
    if (*process == waiter.process || report_.readings[*process].empty()) return std::nullopt;
    for (const Finding& other : report_.findings) {
      if (const auto blamed = other.is_fault() ? among(other) : std::nullopt) return blamed;
    }
    return report_.find_thread(*process, *releaser.pid).value_or(ThreadRef{*process, 0});
  }

  ThreadRef next_in_cycle(ThreadRef ref, const std::set<ThreadRef>& members) const {
    const Wait* wait = report_.wait(ref);
    for (const Releaser& releaser :
         wait != nullptr ? std::span(wait->releasers) : std::span<const Releaser>()) {
      if (const auto other = thread_of(releaser, ref); other && members.contains(*other)) return *other;
    }
    // No owner is recorded. A waiter for the GIL waits for one who is not, and that one for those who are.
    const auto wants_gil = [&](ThreadRef member) {
      return report_.wait(member) != nullptr && report_.wait(member)->kind == WaitKind::gil;
    };
    const auto other = std::ranges::find_if(members, [&](ThreadRef member) {
      return member.process == ref.process && wants_gil(member) != wants_gil(ref);
    });
    if (other != members.end()) return *other;
    return members.upper_bound(ref) != members.end() ? *members.upper_bound(ref) : *members.begin();
  }

  Picture thread_cycle() const {
    if (finding_.threads.empty()) return {};
    const std::set<ThreadRef> members(finding_.threads.begin(), finding_.threads.end());
    std::vector<ThreadRef> path;
    std::map<ThreadRef, size_t> position;
    ThreadRef ref = finding_.threads.front();
    for (; position.try_emplace(ref, path.size()).second; ref = next_in_cycle(ref, members))
      path.push_back(ref);
    const auto cycle = std::span(path).subspan(position[ref]);
    return ring(cycle.size(), "more thread",
                [&](size_t i) { return box_of(cycle.subspan(i, 1), Tone::fault); });
  }

  Picture task_cycle() const {
    const std::vector<const Task*> cycle = task_cycle_of(report_, finding_);
    return ring(cycle.size(), "more task", [&](size_t i) {
      const Frame* frame = own_frame(*cycle[i]);
      return Box{
          Tone::fault, tasks_title({cycle[i]}),
          frame != nullptr ? fmt::format("{} ({})", frame_name(*frame), short_location(*frame, {})) : "",
          "#tasks", "awaits" + through_words(*cycle[i])};
    });
  }

  template <class MakeBox>
  static Picture ring(size_t count, std::string_view noun, MakeBox make_box) {
    Picture picture{.cycle = true};
    const size_t drawn = count <= most_boxes ? count : most_boxes - 1;
    for (size_t i = 0; i < drawn; ++i) picture.boxes.push_back(make_box(i));
    if (drawn < count) picture.boxes.push_back({Tone::absent, counted(count - drawn, noun)});
    return picture;
  }

  // Adds those whom the last box, which shows `ref`, waits for in turn.
  void follow(ThreadRef ref, Picture& picture) const {
    const Tone tone = finding_.is_fault() ? Tone::fault : Tone::waiting;
    for (std::set<ThreadRef> seen{ref}; picture.boxes.size() < longest_chain;) {
      const Wait* wait = report_.wait(ref);
      if (wait == nullptr || wait->releasers.empty()) return;
      const auto gone = std::ranges::find_if(
          wait->releasers, [](const Releaser& releaser) { return releaser.presence != Presence::present; });
      if (gone != wait->releasers.end()) {
        picture.boxes.push_back(
            {Tone::absent, gone->tid ? fmt::format("Thread {}", *gone->tid) : "The owner",
             gone->presence == Presence::exited ? "has exited" : "was left behind by fork"});
        return;
      }
      const auto next = thread_of(wait->releasers.front(), ref);
      if (!next || !seen.insert(*next).second) return;
      ref = *next;
      picture.boxes.push_back(box_of({&ref, 1}, tone));
    }
  }

  Picture thread_chain() const {
    if (finding_.threads.empty()) return {};
    // The waiters of an abandoned lock all wait for the same.
    const auto waiters = std::span(finding_.threads).first(finding_.is_fault() ? finding_.threads.size() : 1);
    Picture picture{{box_of(waiters, finding_.is_fault() ? Tone::fault : Tone::waiting)}};
    follow(waiters.front(), picture);
    return picture.boxes.size() > 1 ? picture : Picture();
  }

  // One box for these ranks. It names a place only if they share it.
  Box box_of(const std::vector<const RankReading*>& ranks, Tone tone) const {
    std::vector<int> numbers;
    std::set<std::optional<size_t>> classes;
    for (const RankReading* rank : ranks) {
      numbers.push_back(rank->rank);
      classes.insert(rank->lead ? list_.class_led_by(*rank->lead) : std::nullopt);
    }
    const RankReading& first = *ranks.front();
    if (classes.size() > 1)
      return {tone, ranks_title(numbers), fmt::format("at {} places", classes.size()), "#ranks", "wait"};
    return {tone, ranks_title(numbers),
            first.lead ? thread_whereabouts(report_, *first.lead, place_width) : "",
            first.lead ? list_.link_to(*first.lead) : "", rank_activity(report_, first)};
  }

  template <class Predicate>
  std::vector<const RankReading*> ranks_where(Predicate wanted) const {
    std::vector<const RankReading*> ranks;
    for (const RankReading& rank :
         report_.job ? std::span(report_.job->ranks) : std::span<const RankReading>()) {
      if (wanted(rank)) ranks.push_back(&rank);
    }
    return ranks;
  }

  Picture straggler() const {
    const std::set<int> late(finding_.ranks.begin(), finding_.ranks.end());
    const auto stragglers = ranks_where([&](const RankReading& rank) { return late.contains(rank.rank); });
    const auto waiting =
        ranks_where([&](const RankReading& rank) { return rank.collective && !late.contains(rank.rank); });
    if (stragglers.empty() || waiting.empty()) return {};
    Picture picture{{box_of(waiting, Tone::waiting), box_of(stragglers, Tone::fault)}};
    if (stragglers.size() == 1 && stragglers.front()->lead && !stragglers.front()->stopped)
      follow(*stragglers.front()->lead, picture);
    return picture;
  }

  Picture mismatch() const {
    if (!report_.job) return {};
    const std::set<int> odd(finding_.ranks.begin(), finding_.ranks.end());
    std::vector<std::vector<const RankReading*>> sides;
    for (const RankClass& rank_class : report_.job->classes) {
      if (!report_.job->ranks[rank_class.members.front()].collective) continue;
      auto& side = sides.emplace_back();
      for (const size_t member : rank_class.members) side.push_back(&report_.job->ranks[member]);
    }
    if (sides.size() < 2) return {};
    return ring(sides.size(), "more class", [&](size_t i) {
      return box_of(sides[i], odd.contains(sides[i].front()->rank) ? Tone::fault : Tone::waiting);
    });
  }

  Picture missing_ranks() const {
    const auto waiting = ranks_where([](const RankReading& rank) { return rank.collective.has_value(); });
    if (waiting.empty() || finding_.ranks.empty()) return {};
    return {{box_of(waiting, Tone::waiting), {Tone::absent, ranks_title(finding_.ranks), "missing"}}};
  }

  const Report& report_;
  const StackList& list_;
  const Finding& finding_;
};

}  // namespace

Picture picture_of(const Content& content, const Finding& finding) {
  return PictureMaker(content, finding).make();
}

}  // namespace unknot::html
