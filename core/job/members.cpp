#include "core/job/members.h"

#include <string>

#include "core/base/scan.h"
#include "core/job/limits.h"

namespace unknot {

Text members_text(std::span<const int> ranks) {
  std::string text;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] - 1 == ranks[last]) ++last;
    text.append(first > 0 ? "," : "").append(std::to_string(ranks[first]));
    if (last > first) text.append("-").append(std::to_string(ranks[last]));
  }
  return Text(text);
}

std::vector<int> members_in(Text text) {
  std::vector<int> ranks;
  for (std::string_view rest = text.view(); !rest.empty(); skip(rest, ",")) {
    const auto first = take_number(rest);
    const auto last = skip(rest, "-") ? take_number(rest) : first;
    if (!first || !last || *last >= limits::ranks || std::ssize(ranks) + *last - *first >= limits::ranks)
      return {};
    for (int rank = *first; rank <= *last; ++rank) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace unknot
