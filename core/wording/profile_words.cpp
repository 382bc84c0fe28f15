#include "core/wording/profile_words.h"

#include <fmt/core.h>

#include <map>

#include "core/job/roles.h"
#include "core/wording/frame_words.h"
#include "core/wording/wait_words.h"

namespace unknot {

std::string percent(double part, double whole) {
  const double share = whole > 0 ? 100 * part / whole : 0;
  return share > 0 && share < 0.95 ? fmt::format("{:.1f}%", share) : fmt::format("{:.0f}%", share);
}

std::string profiled_location(const ProfiledFrame& frame) {
  return short_location(*frame.frame, {.system = frame.system, .user = frame.user});
}

std::string profiled_place(const ProfiledFrame& frame) {
  const std::string location = profiled_location(frame);
  return std::string(frame_name(*frame.frame)) + (location.empty() ? "" : " (" + location + ")");
}

std::string time_use_words(const ProfileEntry& entry) {
  const SampledState& state = entry.count->state;
  switch (entry.use) {
    case TimeUse::computing: return "";
    case TimeUse::garbage_collection: return "garbage collection";
    case TimeUse::collective: return entry.name.empty() ? "a collective" : entry.name.str();
    case TimeUse::gpu: return "the GPU";
    case TimeUse::data_loader: return "the DataLoader";
    case TimeUse::idle: return "work";
    default: break;
  }
  if (entry.wait == WaitKind::file) return "input or output";
  return entry.wait ? awaited_words({.kind = *entry.wait, .address = state.lock, .name = state.name})
                    : "the kernel";
}

std::string profiled_process_words(const Process& process) {
  if (process.rank) return fmt::format("rank {}", *process.rank);
  const auto owner = owner_rank(process);
  return owner ? fmt::format("worker {} of rank {}", process.pid.value_or(0), *owner)
               : fmt::format("process {}", process.pid.value_or(0));
}

std::string profiled_thread_words(const ProfiledProcess& process, ThreadId tid) {
  const auto named = std::ranges::find_if(process.entries, [&](const ProfileEntry& entry) {
    return entry.thread->tid == tid && !entry.thread->name.empty();
  });
  return named != process.entries.end() ? fmt::format("thread {} \"{}\"", tid, named->thread->name.view())
                                        : fmt::format("thread {}", tid);
}

std::vector<WaitTime> time_by_wait(std::span<const ProfiledProcess* const> processes) {
  using Holder = std::pair<const ProfiledProcess*, ThreadId>;
  struct Tally {
    ProfileEntries entries;
    std::map<Holder, double> by_holder;
  };
  std::map<std::string, Tally> tallies;
  for (const ProfiledProcess* process : processes) {
    for (const ProfileEntry& entry : process->entries) {
      const bool is_for_lock = entry.use == TimeUse::lock || entry.use == TimeUse::gil;
      if (entry.use == TimeUse::computing || !(entry.is_active || is_for_lock)) continue;
      Tally& tally = tallies[time_use_words(entry)];
      tally.entries.push_back(&entry);
      if (const auto holder = entry.count->state.holder; holder && is_for_lock)
        tally.by_holder[{process, *holder}] += entry.seconds;
    }
  }
  std::vector<WaitTime> waits;
  for (const auto& [what, tally] : tallies) {
    WaitTime& wait = waits.emplace_back(what, tally.entries.front()->use, time_of(tally.entries));
    if (const auto places = time_by_function(tally.entries, OwnTime::of_users_frame); !places.empty()) {
      wait.words += places.front().own < 0.9 * wait.seconds ? ", most of all in " : ", in ";
      wait.words += profiled_place(places.front().place);
    }
    const auto most =
        std::ranges::max_element(tally.by_holder, {}, [](const auto& each) { return each.second; });
    if (most == tally.by_holder.end()) continue;
    wait.words += fmt::format("; held {}by {}", tally.by_holder.size() > 1 ? "most " : "",
                              profiled_thread_words(*most->first.first, most->first.second));
  }
  std::ranges::stable_sort(waits, std::greater(), &WaitTime::seconds);
  return waits;
}

}  // namespace unknot
