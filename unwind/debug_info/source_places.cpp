#include "unwind/debug_info/source_places.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "unwind/debug_info/line_program.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

struct Query {
  uint64_t address = 0;
  bool has_unit = false;
  std::vector<Dwarf_Die> functions;  // The real one, then those inlined into it.
  InlineChain* answer = nullptr;
};
using Queries = std::vector<Query*>;  // Sorted by address.

Queries covered_by(Dwarf_Die& scope, const Queries& queries) {
  Queries covered;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&scope, next, &base, &begin, &end)) > 0;) {
    if (begin == 0) continue;  // Code that the linker dropped.
    for (auto query = std::ranges::lower_bound(queries, begin, {}, &Query::address);
         query != queries.end() && (*query)->address < end; ++query) {
      covered.push_back(*query);
    }
  }
  std::ranges::sort(covered, {}, &Query::address);
  covered.erase(std::unique(covered.begin(), covered.end()), covered.end());
  return covered;
}

// A lambda's code may be described inside a type or a function that does not cover it. Only a
// `thorough` search looks there, since it must visit every entry.
void find_functions(Dwarf_Die& parent, Queries queries, bool thorough, size_t depth) {
  Dwarf_Die entry;
  if (depth > limits::dwarf_nesting || dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (is_function || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
      const Queries inside = covered_by(entry, queries);
      for (Query* query : inside) {
        if (tag == DW_TAG_subprogram) query->functions.clear();
        if (is_function) query->functions.push_back(entry);
        std::erase(queries, query);
      }
      if (!inside.empty()) find_functions(entry, inside, false, depth + 1);
    }
    if (!queries.empty() && (thorough || tag == DW_TAG_namespace || tag == DW_TAG_module)) {
      find_functions(entry, queries, thorough, depth + 1);
    }
  } while (!queries.empty() && dwarf_siblingof(&entry, &entry) == 0);
}

std::string text_of(Dwarf_Die& entry, std::initializer_list<unsigned> attributes) {
  for (const unsigned name : attributes) {
    Dwarf_Attribute attribute;
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute))) return text;
  }
  return {};
}

std::optional<Dwarf_Word> number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

// C has no mangling: there, a linkage name is an internal alias such as __GI___libc_read.
std::string function_name(Dwarf_Die& function) {
  const std::string linkage = text_of(function, {DW_AT_linkage_name, DW_AT_MIPS_linkage_name});
  return linkage.starts_with("_Z") || linkage.starts_with("_R") ? linkage : text_of(function, {DW_AT_name});
}

std::string full_path(Dwarf_Die& unit, const std::string& file) {
  if (file.empty()) return {};
  // A relative build folder says nothing about where the file is.
  const std::filesystem::path folder = text_of(unit, {DW_AT_comp_dir});
  return (folder.is_absolute() ? folder / file : std::filesystem::path(file)).lexically_normal();
}

void answer(Dwarf_Die& unit, const LineProgram& lines, LineRow row, Query& query) {
  SourcePlace place;
  if (row.line != 0) place = {.file = full_path(unit, lines.path_of(row.file)), .line = row.line};
  for (; query.functions.size() > 1; query.functions.pop_back()) {
    Dwarf_Die& call = query.functions.back();
    place.function = function_name(call);
    query.answer->push_back(std::move(place));
    const auto file = number_of(call, DW_AT_call_file);
    place = {.file = file ? full_path(unit, lines.path_of(*file)) : "",
             .line = static_cast<int>(number_of(call, DW_AT_call_line).value_or(0))};
  }
  if (!query.functions.empty()) place.function = function_name(query.functions.front());
  query.answer->push_back(std::move(place));
}

// With -gsplit-dwarf, the functions are described in a file of their own. libdw opens it at any of three
// paths, even if that is a pipe or a device. Another user could put one there after our check.
Dwarf_Die unit_with_functions(const DwarfFile& file, Dwarf_Die unit) {
  uint8_t type = 0;
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (type != DW_UT_skeleton || !file.is_trusted()) return unit;
  const std::filesystem::path package = file.path() + ".dwp";
  const std::filesystem::path folder = package.parent_path();
  const std::string name = text_of(unit, {DW_AT_dwo_name, DW_AT_GNU_dwo_name});
  for (const auto& path : {package, folder / name, folder / text_of(unit, {DW_AT_comp_dir}) / name}) {
    std::error_code error;
    if (std::filesystem::exists(path, error) && !open_regular_file(path)) return unit;
  }
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  if (split.addr == nullptr) return unit;
  dwarf_setalt(dwarf_cu_getdwarf(split.cu), dwarf_getalt(file.get()));  // Or it would open one more.
  return split;
}

void answer_in_unit(const DwarfFile& file, const LineSections& sections, Dwarf_Die unit,
                    const Queries& queries) {
  Dwarf_Die root = unit_with_functions(file, unit);
  find_functions(root, queries, false, 0);
  Queries missed = queries;
  std::erase_if(missed, [](const Query* query) { return !query->functions.empty(); });
  if (!missed.empty()) find_functions(root, missed, true, 0);

  const LineProgram lines(sections, number_of(unit, DW_AT_stmt_list).value_or(UINT64_MAX));
  std::vector<uint64_t> addresses(queries.size());
  std::ranges::transform(queries, addresses.begin(), &Query::address);
  const std::vector<LineRow> rows = lines.rows_at(addresses);
  for (size_t index = 0; index < queries.size(); ++index) {
    queries[index]->has_unit = true;
    answer(unit, lines, rows[index], *queries[index]);
  }
}

}  // namespace

std::vector<InlineChain> find_source_places(DwarfFile& file, std::span<const uint64_t> addresses) {
  const LineSections sections{file.section("debug_line"), file.section("debug_line_str"),
                              file.section("debug_str")};
  std::vector<InlineChain> chains(addresses.size());
  std::vector<Query> queries(addresses.size());
  std::map<Dwarf_Off, std::pair<Dwarf_Die, Queries>> units;
  Queries unplaced;
  for (size_t index = 0; index < addresses.size(); ++index) {
    queries[index] = {.address = addresses[index], .answer = &chains[index]};
    Dwarf_Die unit;
    if (dwarf_addrdie(file.get(), addresses[index], &unit) == nullptr) {
      unplaced.push_back(&queries[index]);
      continue;
    }
    units.try_emplace(dwarf_dieoffset(&unit), unit, Queries())
        .first->second.second.push_back(&queries[index]);
  }
  for (const auto& [offset, unit] : units) answer_in_unit(file, sections, unit.first, unit.second);

  // Clang writes no index of addresses, so ask each unit.
  Dwarf_CU* position = nullptr;
  Dwarf_Die unit;
  while (!unplaced.empty() &&
         dwarf_get_units(file.get(), position, &position, nullptr, nullptr, &unit, nullptr) == 0) {
    const Queries inside = covered_by(unit, unplaced);
    if (inside.empty()) continue;
    answer_in_unit(file, sections, unit, inside);
    std::erase_if(unplaced, [](const Query* query) { return query->has_unit; });
  }
  return chains;
}

}  // namespace unknot
