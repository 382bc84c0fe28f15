#include "core/report/recursion.h"

#include <algorithm>
#include <unordered_map>

#include "core/reading/frame_place.h"

namespace unknot {
namespace {

struct Occurrences {
  size_t first = 0;  // Positions among the candidates.
  size_t last = 0;
  size_t count = 0;
};

// In the order in which the places first occur.
std::vector<Occurrences> count_places(std::span<const Frame> frames, std::span<const size_t> candidates) {
  std::vector<Occurrences> places;
  std::unordered_map<FramePlace, size_t, FramePlace::Hash> index_of;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Frame& frame = frames[candidates[i]];
    const bool is_anonymous =
        frame.function.empty() && !frame.module_offset;  // Two "??" need not be one function.
    const size_t index =
        is_anonymous ? places.size() : index_of.try_emplace(FramePlace(frame), places.size()).first->second;
    if (index == places.size()) places.push_back({.first = i});
    places[index].last = i;
    ++places[index].count;
  }
  return places;
}

// A decorator that turns up here and there in a long stack is no recursion.
bool is_recursion(std::span<const Occurrences> places, size_t frame_count) {
  const size_t repeats = frame_count - places.size();
  return 3 * repeats >= frame_count &&
         std::ranges::any_of(places, [](const Occurrences& place) { return place.count >= 3; });
}

}  // namespace

std::vector<Recursion> find_recursions(std::span<const Frame> frames, std::span<const size_t> candidates) {
  const std::vector<Occurrences> places = count_places(frames, candidates);
  std::vector<Recursion> recursions;
  // A stretch ends where no place in it occurs again.
  for (size_t begin = 0, end = 0; begin < places.size(); begin = end) {
    const size_t first = places[begin].first;
    size_t last = first;
    for (; end < places.size() && places[end].first <= last; ++end) last = std::max(last, places[end].last);
    const auto stretch = std::span(places).subspan(begin, end - begin);
    if (!is_recursion(stretch, last - first + 1)) continue;
    Recursion& recursion = recursions.emplace_back(Recursion{candidates[first], candidates[last], {}});
    for (const Occurrences& place : stretch)
      recursion.calls.push_back({candidates[place.first], place.count});
  }
  return recursions;
}

}  // namespace unknot
