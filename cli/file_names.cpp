#include "cli/file_names.h"

#include <algorithm>
#include <cctype>

#include "core/base/scan.h"
#include "system/proc_files.h"

namespace unknot {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view separators = "-_.= ";

std::string_view take_digits(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(number.size());
  return number;
}

auto numeric_order(std::string_view number) {
  number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
  return std::pair(number.size(), number);
}

// What stands before "rank" may make it another word, or another kind of rank.
bool leaves_global_rank(std::string_view before) {
  if (before.ends_with("global") || before.ends_with("world")) return true;
  if (!before.empty() && std::isalpha(static_cast<unsigned char>(before.back())) != 0) return false;
  before = before.substr(0, before.find_last_not_of(separators) + 1);
  return !before.ends_with("local") && !before.ends_with("node") && !before.ends_with("group");
}

}  // namespace

bool in_natural_order(std::string_view left, std::string_view right) {
  std::string_view a = left;
  std::string_view b = right;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const auto order = numeric_order(take_digits(a)) <=> numeric_order(take_digits(b));
      if (std::is_neq(order)) return std::is_lt(order);
    } else if (a.front() != b.front()) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? left < right : a.empty();
}

std::optional<NamedRank> rank_in_name(std::string_view path) {
  std::string lower(path);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  // Only the file's own name and its folder's count.
  const size_t slash = lower.rfind('/');
  const size_t first = slash == lower.npos || slash == 0 ? 0 : lower.rfind('/', slash - 1) + 1;
  constexpr std::string_view word = "rank";
  std::optional<NamedRank> found;
  for (size_t at = lower.find(word, first); at != lower.npos; at = lower.find(word, at + 1)) {
    std::string_view rest = path.substr(at + word.size());
    if (rest.find_first_of(separators) == 0) rest.remove_prefix(1);
    const auto rank = parse_number<int>(take_digits(rest));
    if (rank && leaves_global_rank(std::string_view(lower).substr(0, at)))
      found = NamedRank{*rank, path.substr(0, at)};
  }
  return found;
}

std::optional<int> rank_of_dump(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  const std::string_view extension = name.substr(std::min(name.rfind('.'), name.size()));
  if (extension == ".bz2" || extension == ".lz4") name.remove_suffix(extension.size());
  const auto named = rank_in_name(name);
  if (named) return named->rank;
  name = name.substr(0, name.find_last_of(digits) + 1);
  if (const auto last = parse_number<int>(name.substr(name.find_last_not_of(digits) + 1))) return last;
  const auto folder = rank_in_name(path);
  return folder ? std::optional(folder->rank) : std::nullopt;
}

std::vector<int> counted_names(std::span<const std::string_view> paths) {
  if (paths.size() < 2) return {};
  std::string_view stem = paths.front();
  for (const std::string_view path : paths) stem = {stem.begin(), std::ranges::mismatch(stem, path).in1};
  stem = stem.substr(0, stem.find_last_not_of(digits) + 1);
  std::vector<int> numbers;
  std::optional<std::string_view> ending;
  for (std::string_view path : paths) {
    path.remove_prefix(stem.size());
    const auto number = parse_number<int>(take_digits(path));
    if (!number || ending.value_or(path) != path) return {};
    ending = path;
    numbers.push_back(*number);
  }
  const auto [least, most] = std::ranges::minmax(numbers);
  return least == 0 && static_cast<size_t>(most) < 2 * paths.size() ? numbers : std::vector<int>();
}

}  // namespace unknot
