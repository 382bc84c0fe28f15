#include "cli/remote/route.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/commands/split_words.h"

namespace unknot {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != text.npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace

bool is_plain_word(std::string_view word) {
  if (word.starts_with("~/")) word.remove_prefix(1);
  return !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._-/:@+,=").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

Words Route::command_for(std::string_view host, const Words& command, bool quoted) const {
  Words words;
  for (const std::string& word : launcher) words.push_back(replaced(word, host_mark, host));
  for (const std::string& word : command)
    words.push_back(!quoted || is_plain_word(word) ? word : "'" + replaced(word, "'", R"('\'')") + "'");
  return words;
}

Route ssh_route(double timeout_seconds) {
  // Shorter than our own, so that ssh gets to say what it was waiting for.
  const std::string connecting = fmt::format("ConnectTimeout={:.0f}", std::ceil(timeout_seconds / 2));
  return {{"ssh", "-T", "-o", "BatchMode=yes", "-o", connecting, "--", std::string(host_mark)}, true};
}

Result<Route> via_route(std::string_view launcher, bool names_hosts) {
  Words words = split_words(launcher);
  if (words.empty()) return fail_usage("--via takes a command, such as 'kubectl exec {} --'");
  const bool has_mark = launcher.find(host_mark) != launcher.npos;
  if (has_mark && !names_hosts) {
    return fail_usage("--via has {} for a host's name, but no hosts are named",
                      "Add --hosts 'pod[0-7]', or write the one name in place of {}.");
  }
  if (names_hosts && !has_mark) words.emplace(words.end() - (words.back() == "--" ? 1 : 0), host_mark);
  return Route{std::move(words)};
}

}  // namespace unknot
