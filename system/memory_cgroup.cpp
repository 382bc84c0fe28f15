#include "system/memory_cgroup.h"

#include <array>

namespace unknot {
namespace {

bool lists_memory(std::string_view names) {
  return ("," + std::string(names) + ",").find(",memory,") != std::string::npos;
}

// A container's mount shows only its own part of the tree.
std::optional<std::string> mounted_folder(const ProcFiles& files, std::string_view path, bool is_unified) {
  const std::string mounts = files.read("self/mountinfo").value_or("");
  for (std::string_view rest = mounts; !rest.empty();) {
    std::string_view line = take_line(rest);
    std::array<std::string_view, 5> first;  // Up to the mount's root and its place.
    for (auto& field : first) field = take_field(line);
    while (!line.empty() && take_field(line) != "-") continue;
    const std::string_view type = take_field(line);
    take_field(line);
    const std::string_view root = first[3] == "/" ? "" : first[3];
    const bool fits = is_unified ? type == "cgroup2" : type == "cgroup" && lists_memory(take_field(line));
    if (fits && path.starts_with(root)) return std::string(first[4]).append(path.substr(root.size()));
  }
  return std::nullopt;
}

std::optional<MemoryCgroup> read_cgroup(const std::string& folder, bool is_unified) {
  const ProcFiles files(folder);
  const std::string events = files.read(is_unified ? "memory.events" : "memory.oom_control").value_or("");
  std::string_view rest = events;
  while (!rest.empty() && take_field(rest) != "oom_kill") continue;
  const auto kills = parse_number<int64_t>(take_field(rest));
  if (!kills) return std::nullopt;
  const std::string limit = files.read(is_unified ? "memory.max" : "memory.limit_in_bytes").value_or("");
  rest = limit;
  // No limit is "max", or a number near the largest.
  const auto bytes = parse_number<int64_t>(take_field(rest));
  return MemoryCgroup{folder, *kills, bytes < INT64_MAX / 2 ? bytes : std::nullopt};
}

}  // namespace

std::optional<MemoryCgroup> memory_cgroup_of(const ProcFiles& files, ProcessId process) {
  // Each line is "NUMBER:CONTROLLERS:PATH", and version 2 names no controllers.
  const std::string groups = files.read(process, "cgroup").value_or("");
  for (std::string_view rest = groups; !rest.empty();) {
    std::string_view line = take_line(rest);
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (!controllers.empty() && !lists_memory(controllers)) continue;
    // In version 2, the nearest ancestor that has the controller counts for those below it.
    for (std::string_view path = line.substr(line.find(':') + 1);; path = path.substr(0, path.rfind('/'))) {
      const auto folder = mounted_folder(files, path, controllers.empty());
      if (auto cgroup = folder ? read_cgroup(*folder, controllers.empty()) : std::nullopt) return cgroup;
      if (path.find('/') == path.npos) break;
    }
  }
  return std::nullopt;
}

}  // namespace unknot
