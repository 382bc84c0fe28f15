#include "core/reading/profile_reading.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace unknot {

const ProfiledFrame* ProfileEntry::own_frame() const {
  auto found =
      std::ranges::find_if(frames, [](const ProfiledFrame& each) { return each.user && !each.folded; });
  if (found == frames.end()) found = std::ranges::find(frames, false, &ProfiledFrame::folded);
  return found != frames.end() ? &*found : nullptr;
}

ProfileEntries ProfiledProcess::entries_where(bool ProfileEntry::* flag) const {
  ProfileEntries found;
  for (const ProfileEntry& entry : entries) {
    if (entry.*flag) found.push_back(&entry);
  }
  return found;
}

size_t function_key(const Frame& frame) {
  const Text home = is_python(frame) ? frame.file : frame.module;
  return mix_hash(mix_hash(mix_hash(0, frame.function.hash()), frame.qualname.hash()), home.hash());
}

std::vector<FunctionTime> time_by_function(const ProfileEntries& entries, OwnTime owner, bool cpu) {
  struct Tally {
    FunctionTime time;
    const ProfileEntry* last = nullptr;  // A recursion counts once.
    std::map<int, double> by_line;
  };
  std::vector<Tally> tallies;
  std::unordered_map<size_t, size_t> by_key;
  for (const ProfileEntry* entry : entries) {
    const double seconds = entry->time(cpu);
    if (seconds <= 0) continue;
    const ProfiledFrame* own = owner == OwnTime::of_users_frame ? entry->own_frame() : nullptr;
    for (const ProfiledFrame& each : entry->frames) {
      if (each.folded) continue;
      if (own == nullptr) own = &each;
      const auto [index, is_new] = by_key.try_emplace(function_key(*each.frame), tallies.size());
      if (is_new) tallies.push_back({{.place = each}});
      auto& [time, last, by_line] = tallies[index->second];
      if (own == &each) time.own += seconds;
      if (std::exchange(last, entry) == entry) continue;
      time.total += seconds;
      time.depth = std::max<size_t>(time.depth, entry->frames.data() + entry->frames.size() - &each);
      by_line[each.frame->line] += seconds;
      if (by_line[each.frame->line] > by_line[time.place.frame->line]) time.place = each;
    }
  }
  std::vector<FunctionTime> times;
  times.reserve(tallies.size());
  for (const Tally& tally : tallies) times.push_back(tally.time);
  std::ranges::stable_sort(times, std::greater(),
                           [](const FunctionTime& time) { return std::pair(time.own, time.total); });
  return times;
}

double time_of(const ProfileEntries& entries, std::initializer_list<TimeUse> uses) {
  double seconds = 0;
  for (const ProfileEntry* entry : entries)
    seconds += std::ranges::count(uses, entry->use) > 0 ? entry->seconds : 0;
  return seconds;
}

double time_of(const ProfileEntries& entries) {
  double seconds = 0;
  for (const ProfileEntry* entry : entries) seconds += entry->seconds;
  return seconds;
}

}  // namespace unknot
