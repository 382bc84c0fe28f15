#include "cli/remote/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "cli/limits.h"
#include "cli/remote/host_list.h"
#include "core/wording/columns.h"

namespace unknot {
namespace {

constexpr size_t hosts_width = 200;

// Says once what many hosts have in common.
class FoldedNotes {
 public:
  void add(const std::string& host, const std::string& text) {
    const auto [place, is_new] = places_.try_emplace(gist(host, text), notes_.size());
    if (is_new) notes_.push_back({text});
    std::vector<std::string>& hosts = notes_[place->second].hosts;
    if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
  }

  // Each is the hosts, then `verdict`, then the first host's text.
  void write(std::string_view verdict, std::vector<std::string>& warnings) const {
    for (size_t i = 0; i < std::min(notes_.size(), limits::host_warnings); ++i) {
      warnings.push_back(fmt::format("{}{}: {}", cut_end(host_ranges(notes_[i].hosts), hosts_width), verdict,
                                     notes_[i].text));
    }
    if (notes_.size() <= limits::host_warnings) return;
    std::vector<std::string> others;
    for (size_t i = limits::host_warnings; i < notes_.size(); ++i)
      others.insert(others.end(), notes_[i].hosts.begin(), notes_[i].hosts.end());
    std::ranges::sort(others);
    others.erase(std::unique(others.begin(), others.end()), others.end());
    warnings.push_back(fmt::format("{}{}: {} more messages. Ask fewer hosts to see them.",
                                   cut_end(host_ranges(others), hosts_width), verdict,
                                   notes_.size() - limits::host_warnings));
  }

 private:
  struct Note {
    std::string text;
    std::vector<std::string> hosts;
  };

  // Without the words that differ from host to host: its name, addresses and ids.
  static std::string gist(std::string_view host, std::string_view text) {
    host.remove_prefix(host.find('@') + 1);
    constexpr std::string_view breaks = " :,@()\"'";
    std::string words;
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find_first_of(breaks, start), text.size());
      const std::string_view word = text.substr(start, end - start);
      if (word != host && word.find_first_of("0123456789") == word.npos) words.append(word).append(" ");
      start = end + 1;
    }
    return words;
  }

  std::vector<Note> notes_;
  std::unordered_map<std::string, size_t> places_;
};

// Equal if two names led to one machine. Containers may share a name and ids, but not their ranks too.
auto fingerprint(const Snapshot& snapshot) {
  std::vector<std::tuple<std::string_view, std::optional<ProcessId>, std::optional<int>>> processes;
  for (const Process& process : snapshot.processes) {
    if (process.rank) processes.emplace_back(process.host.view(), process.pid, process.rank);
  }
  return processes;
}

// Each host picks the one job that it has, and cannot know what the others picked.
std::optional<std::string> mixed_jobs(const Snapshot& all) {
  const Process* first = nullptr;
  for (const Process& process : all.processes) {
    if (!process.rank || !process.membership || process.membership->job.empty()) continue;
    if (first == nullptr) first = &process;
    if (process.membership->job == first->membership->job) continue;
    return fmt::format("the hosts run different jobs: {} has {}, and {} has {}. Choose one with --id.",
                       first->host.view(), first->membership->job.view(), process.host.view(),
                       process.membership->job.view());
  }
  return std::nullopt;
}

}  // namespace

Snapshot join_answers(std::vector<Answer> answers) {
  Snapshot all;
  FoldedNotes failures;
  FoldedNotes notes;
  std::map<decltype(fingerprint(all)), std::string_view> machines;
  for (auto& [host, snapshot] : answers) {
    const Text name(host);
    all.hosts.push_back({name, snapshot ? "" : snapshot.error().cause});
    if (!snapshot) {
      failures.add(host, in_one_line(snapshot.error()));
      continue;
    }
    if (snapshot->processes.empty()) notes.add(host, "no job runs there");
    const auto [machine, is_new] = machines.try_emplace(fingerprint(*snapshot), host);
    if (!is_new && !machine->first.empty()) {
      notes.add(host, fmt::format("the same processes as on {}, which count once", machine->second));
      all.hosts.pop_back();  // Or it would pass for a host that has lost its ranks.
      continue;
    }
    for (const std::string& warning : snapshot->warnings) notes.add(host, warning);
    for (Process& process : snapshot->processes) {
      process.host = name;
      process.debugger_target.clear();  // Here that id is another process's.
      all.processes.push_back(std::move(process));
    }
  }
  failures.write(" did not answer", all.warnings);
  notes.write("", all.warnings);
  if (auto warning = mixed_jobs(all)) all.warnings.push_back(*std::move(warning));
  return all;
}

}  // namespace unknot
