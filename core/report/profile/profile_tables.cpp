#include "core/report/profile/profile_tables.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/job/roles.h"
#include "core/reading/job_reading.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"
#include "core/wording/profile_words.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

constexpr double least_share_shown = 0.005;

// In a job, the ranks. Otherwise all but those that only wait for others.
std::vector<const ProfiledProcess*> processes_in_tables(const Report& report, const View& view) {
  std::vector<const ProfiledProcess*> chosen;
  for (const ProfiledProcess& process : report.profile->processes) {
    if (is_chosen(report.snapshot.processes[process.process], view)) chosen.push_back(&process);
  }
  const auto is_rank = [&](const ProfiledProcess* each) {
    return report.snapshot.processes[each->process].rank.has_value();
  };
  const bool is_job = std::ranges::any_of(chosen, is_rank);
  const auto is_kept = [&](const ProfiledProcess* each) {
    const ProfileEntries active = each->entries_where(&ProfileEntry::is_active);
    return is_job ? is_rank(each)
                  : time_of(active, {TimeUse::other_wait, TimeUse::idle}) < 0.98 * time_of(active);
  };
  if (view.threads.empty() && std::ranges::any_of(chosen, is_kept))
    std::erase_if(chosen, std::not_fn(is_kept));
  return chosen;
}

ProfileEntries entries_in_tables(const Report& report, const View& view) {
  ProfileEntries entries;
  for (const ProfiledProcess* process : processes_in_tables(report, view)) {
    for (const ProfileEntry& entry : process->entries) {
      if (view.threads.empty() ? entry.is_active || view.cpu_time : is_chosen(*entry.thread, view))
        entries.push_back(&entry);
    }
  }
  return entries;
}

bool is_slow_rank(const Report& report, std::optional<int> rank) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::slow_rank && std::ranges::count(finding.ranks, rank) > 0;
  });
}

}  // namespace

std::string recording_title(const Report& report, size_t width) {
  if (report.job && report.job->ranks.size() > 1) return job_title(report, width);
  const std::vector<ProfiledProcess>& all = report.profile->processes;
  const std::string others = all.size() > 1 ? " and " + counted(all.size() - 1, "other process") : "";
  return process_title(report.snapshot.processes[all.front().process], width - others.size()) + others;
}

std::string recording_figures(const Report& report) {
  double due = 0, taken = 0, rate = 0;
  int64_t torn = 0;
  for (const Process& process : report.snapshot.processes) {
    if (!process.profile) continue;
    due += process.profile->seconds * process.profile->rate;
    taken += static_cast<double>(process.profile->rounds - process.profile->missed);
    torn += process.profile->torn;
    rate = std::max(rate, process.profile->rate);
  }
  const auto longest = std::ranges::max_element(report.profile->processes, {}, &ProfiledProcess::seconds);
  return fmt::format("Recorded for {:.1f} s at {:g} Hz; {} of the samples were taken{}", longest->seconds,
                     rate, percent(std::min(taken, due), due),
                     torn > 0 ? fmt::format(", and {} dropped", counted(torn, "torn one")) : "");
}

bool is_chosen(const Process& process, const View& view) {
  return view.ranks.empty() ||
         std::ranges::count(view.ranks, process.rank ? process.rank : owner_rank(process)) > 0;
}

bool is_chosen(const ProfiledThread& thread, const View& view) {
  return view.threads.empty() || std::ranges::any_of(view.threads, [&](const std::string& word) {
           return word == std::to_string(thread.tid) || thread.name == word;
         });
}

ProfileTable process_table(const Report& report, const View& view) {
  constexpr auto columns =
      std::to_array<std::pair<TimeUse, std::string_view>>({{TimeUse::computing, "Computing"},
                                                           {TimeUse::collective, "Collectives"},
                                                           {TimeUse::gpu, "GPU"},
                                                           {TimeUse::data_loader, "DataLoader"},
                                                           {TimeUse::gil, "GIL"},
                                                           {TimeUse::lock, "Locks"},
                                                           {TimeUse::garbage_collection, "GC"},
                                                           {TimeUse::other_wait, "Other waits"}});
  const auto processes = processes_in_tables(report, view);
  if (processes.size() < 2) return {};
  ProfileTable table{.heads = {"Process"}};
  std::vector<ProfileEntries> leads;
  for (const ProfiledProcess* profiled : processes) {
    const Process& process = report.snapshot.processes[profiled->process];
    leads.push_back(profiled->entries_where(&ProfileEntry::is_lead));
    table.rows.push_back({{profiled_process_words(process) + on_host(report, profiled->process)},
                          is_slow_rank(report, process.rank)});
  }
  for (const auto& column : columns) {
    const auto is_seen = [&](const ProfileEntries& lead) {
      return time_of(lead, {column.first}) > 0.01 * time_of(lead);
    };
    if (std::ranges::none_of(leads, is_seen)) continue;
    table.heads.emplace_back(column.second);
    for (size_t i = 0; i < leads.size(); ++i)
      table.rows[i].cells.push_back(percent(time_of(leads[i], {column.first}), time_of(leads[i])));
  }
  table.heads.emplace_back("Mostly in");
  for (size_t i = 0; i < leads.size(); ++i) {
    const auto times = time_by_function(leads[i], OwnTime::of_users_frame);
    table.rows[i].cells.push_back(times.empty() ? "" : profiled_place(times.front().place));
  }
  std::ranges::stable_sort(table.rows, std::greater(), &ProfileTable::Row::is_marked);
  return table;
}

ProfileTable function_table(const Report& report, const View& view) {
  ProfileEntries entries = entries_in_tables(report, view);
  // With frames of one language only, their time goes to the innermost of those.
  std::vector<ProfileEntry> narrowed;
  if (view.python_only || view.native_only) {
    narrowed.reserve(entries.size());
    for (const ProfileEntry*& entry : entries) {
      for (ProfiledFrame& each : narrowed.emplace_back(*entry).frames)
        each.folded |= is_python(*each.frame) != view.python_only;
      entry = &narrowed.back();
    }
  }
  double whole = 0;
  for (const ProfileEntry* entry : entries) whole += entry->time(view.cpu_time);
  ProfileTable table{.heads = {"Own", "Total",
                               view.cpu_time ? "Function, by CPU time" : "Function, by wall time",
                               "Its busiest line"}};
  auto times = time_by_function(entries, OwnTime::of_innermost_frame, view.cpu_time);
  // The user's functions mostly call others, and are what the user can change.
  std::ranges::stable_sort(times, std::greater(),
                           [](const FunctionTime& time) { return time.place.user ? time.total : time.own; });
  for (const FunctionTime& time : times) {
    if ((time.place.user ? time.total : time.own) < least_share_shown * whole) break;
    table.rows.push_back({{percent(time.own, whole), percent(time.total, whole),
                           std::string(frame_name(*time.place.frame)), profiled_location(time.place)},
                          time.place.user});
  }
  return table;
}

ProfileTable wait_table(const Report& report, const View& view) {
  if (!view.threads.empty()) return {};
  const double whole = time_of(entries_in_tables(report, view));
  ProfileTable table{.heads = {"Time", "Waiting for"}};
  for (const WaitTime& wait : time_by_wait(processes_in_tables(report, view))) {
    if (wait.seconds >= least_share_shown * whole)
      table.rows.push_back({{percent(wait.seconds, whole), wait.words}});
  }
  return table;
}

ProfileTable last_move_table(const Report& report) {
  std::vector<std::pair<double, ProfileTable::Row>> by_age;
  for (size_t index = 0; index < report.snapshot.processes.size(); ++index) {
    const Process& process = report.snapshot.processes[index];
    if (!process.profile || !process.profile->is_history || !process.time || is_bystander(report, index))
      continue;
    for (const ProfiledThread& thread : process.profile->threads) {
      const auto ref = report.find_thread(index, thread.tid);
      if (!ref || !report.reading(*ref).idle_in.empty()) continue;
      const double age = thread.last_moved ? *process.time - *thread.last_moved : HUGE_VAL;
      const std::string when = thread.last_moved ? fmt::format("{:.1f} s ago", age) : "not seen to move";
      by_age.push_back({age, {{when, thread_phrase(report, *ref)}}});
    }
  }
  std::ranges::stable_sort(by_age, {}, [](const auto& each) { return each.first; });
  ProfileTable table{.heads = {"Last moved", "Thread"}};
  for (auto& [age, row] : by_age) table.rows.push_back(std::move(row));
  return table;
}

}  // namespace unknot
