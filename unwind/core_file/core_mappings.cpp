#include "unwind/core_file/core_mappings.h"

#include <algorithm>
#include <unordered_set>

#include "unwind/elf/auxiliary_vector.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

// The start of the loader's link_map, which glibc and musl share with debuggers.
struct LinkMapEntry {
  Address bias, name, dynamic, next, previous;
};

// The loader's own entry is among its variables. It starts with the address that the kernel told the program.
Address loaders_entry(DumpedMemory& dumped, Address loader) {
  for (const AddressRange& range : dumped.writable_ranges({loader, loader + limits::loader_search_bytes})) {
    std::vector<Address> words((range.end - range.begin) / sizeof(Address));
    if (!dumped.read_exactly(range.begin, std::as_writable_bytes(std::span(words)))) continue;
    for (size_t index = 0; index < words.size(); ++index) {
      const Address place = range.begin + index * sizeof(Address);
      const auto entry = words[index] == loader ? dumped.read<LinkMapEntry>(place) : std::nullopt;
      const auto before = entry ? dumped.read<LinkMapEntry>(entry->previous) : std::nullopt;
      if (before && before->next == place) return place;
    }
  }
  return {};
}

// qemu's cores do not list the mapped files, and neither does the kernel's if that list is too long.
std::vector<ListedModule> read_link_map(const CoreContents& core, DumpedMemory& dumped) {
  const auto start_value = [&](uint64_t type) { return auxiliary_value(core.auxiliary_vector, type); };
  const Address loader = start_value(AT_BASE);
  std::vector<Address> pending{loader ? loaders_entry(dumped, loader) : Address()};
  std::unordered_set<Address> seen;
  std::vector<ListedModule> modules;
  while (!pending.empty() && seen.size() < limits::loaded_libraries) {
    const Address place = pending.back();
    pending.pop_back();
    const auto entry = seen.insert(place).second ? dumped.read<LinkMapEntry>(place) : std::nullopt;
    if (!entry) continue;
    pending.insert(pending.end(), {entry->next, entry->previous});
    const bool is_program = !entry->previous;
    const Address base = is_program ? page_start(start_value(AT_PHDR)) : entry->bias;
    std::string path =
        dumped.read_c_string(is_program ? start_value(AT_EXECFN) : entry->name, 1024).value_or("");
    // The loader's name is in the program's first page, which may be left out.
    if (path.empty() && base == loader) path = core.processor->loader_path;
    if (base == start_value(AT_SYSINFO_EHDR) || path.empty()) continue;
    // Code comes before the dynamic section.
    modules.push_back({.path = path.starts_with('/') ? path : "/" + path,
                       .range = {base, page_start(entry->dynamic) + page_size}});
  }
  return modules;
}

std::vector<Mapping> mappings_of(const std::vector<ListedModule>& modules) {
  std::vector<Mapping> mappings;
  for (const auto& [path, range, build_id] : modules) {
    // In two parts, since a file that is mapped only once is taken for data.
    const Address second = range.begin + page_size;
    mappings.push_back({.range = {range.begin, second}, .path = path});
    if (second < range.end)
      mappings.push_back({.range = {second, range.end}, .offset = page_size, .path = path});
  }
  return mappings;
}

}  // namespace

// The files come first, and the segments add access rights and all the other memory.
std::vector<Mapping> mappings_of(const CoreContents& core, DumpedMemory& dumped) {
  std::vector<Mapping> files = !core.files.empty()     ? core.files
                               : !core.modules.empty() ? mappings_of(core.modules)
                                                       : mappings_of(read_link_map(core, dumped));
  std::ranges::sort(files, {}, [](const Mapping& file) { return file.range.begin; });
  std::map<Address, Mapping> by_end;
  for (Mapping& file : files) {
    const Address end = file.range.end;
    if (file.range.begin < end && (by_end.empty() || by_end.rbegin()->first <= file.range.begin))
      by_end.emplace(end, std::move(file));
  }
  const Address vdso = auxiliary_value(core.auxiliary_vector, AT_SYSINFO_EHDR);
  for (const DumpedSegment& segment : dumped.segments()) {
    for (Address start = segment.range.begin; start < segment.range.end;) {
      const auto next = by_end.upper_bound(start);
      if (next != by_end.end() && next->second.range.begin <= start) {
        next->second.executable |= segment.executable;
        start = next->first;
        continue;
      }
      const Address end =
          next != by_end.end() ? std::min(next->second.range.begin, segment.range.end) : segment.range.end;
      by_end[end] = {.range = {start, end},
                     .executable = segment.executable,
                     .path = std::string(start == vdso ? vdso_name : "")};
      start = end;
    }
  }
  std::vector<Mapping> mappings;
  mappings.reserve(by_end.size());
  for (auto& [end, mapping] : by_end) mappings.push_back(std::move(mapping));
  return mappings;
}

}  // namespace unknot
