// The rules of this process's own libc, held against readelf.
#include "lldb_plugin/frame_rule.h"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <cstring>

#include "tests/command_output.h"
#include "tests/core/fake_memory.h"

namespace unknot {
namespace {

using Kind = FrameRule::Place::Kind;

class OwnMemory : public Memory {
 public:
  size_t read_some(Address address, std::span<std::byte> buffer) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::memcpy(buffer.data(), reinterpret_cast<const void*>(address.value()), buffer.size());
    return buffer.size();
  }
};

struct Library {
  std::string path;
  Address base, table;
};

Library own_libc() {
  Library libc;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* found) {
        if (!std::string_view(module->dlpi_name).ends_with("/libc.so.6")) return 0;
        const Address base(module->dlpi_addr);
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type == PT_GNU_EH_FRAME)
            *static_cast<Library*>(found) = {module->dlpi_name, base, base + segment.p_vaddr};
        }
        return 1;
      },
      &libc);
  return libc;
}

// As readelf spells it. "u" is both undefined and unchanged, and "?" stands for what we do not follow.
std::string spelled(const FrameRule& rule, std::string_view column) {
  if (column == "CFA") {
    if (!rule.cfa_register) return "?";
    return fmt::format("{}{:+}", dwarf_register_names.at(*rule.cfa_register), rule.cfa_offset);
  }
  const size_t number = column == "ra"
                            ? pc_register
                            : std::ranges::find(dwarf_register_names, column) - dwarf_register_names.begin();
  const FrameRule::Place& place = rule.places.at(number);
  if (place.kind == Kind::on_stack) return fmt::format("c{:+}", place.offset);
  return place.kind == Kind::unknown ? "?" : "u";
}

}  // namespace

TEST_CASE("each row of libc's call frame information is the one that readelf computes") {
  const Library libc = own_libc();
  REQUIRE(libc.table);
  OwnMemory memory;
  std::vector<std::string> columns;
  uint64_t function_end = 0;
  size_t compared = 0;
  for (auto words : command_table("readelf --debug-dump=no-follow-links,frames-interp " + libc.path)) {
    if (words.size() < 3) continue;
    if (words[0] == "LOC") {
      columns = words;
    } else if (words.size() > 3 && (words[3] == "CIE" || words[3] == "FDE")) {
      const std::string& range = words.back();
      function_end = words[3] == "FDE" ? std::stoull(range.substr(range.rfind('.') + 1), nullptr, 16) : 0;
    } else if (function_end != 0 && words[0].size() == 16) {
      const uint64_t offset = std::stoull(words[0], nullptr, 16);
      if (offset >= function_end) continue;
      INFO(words[0]);
      const auto rule = find_frame_rule(memory, libc.table, libc.base + offset);
      REQUIRE(rule);
      // A register that is kept in another reads "r9 (r9)".
      std::erase_if(words, [](const std::string& word) { return word.starts_with('('); });
      REQUIRE(words.size() == columns.size());
      for (size_t i = 1; i < words.size(); ++i) {
        const bool is_followed = !words[i].ends_with("exp") && (i == 1 || !words[i].starts_with('r'));
        REQUIRE(spelled(*rule, columns[i]) == (is_followed ? words[i] : "?"));
      }
      ++compared;
    }
  }
  CHECK(compared > 10000);
  CHECK_FALSE(find_frame_rule(memory, libc.table, libc.base));
}

TEST_CASE("a caller has its saved registers, and lies further out on the stack") {
  constexpr size_t rbx = 3, rbp = 6;
  FakeMemory memory;
  memory.put(Address(0x7010), std::array<uint64_t, 2>{77, 0x401234});
  FrameRule rule{.cfa_register = sp_register, .cfa_offset = 32};
  rule.places[rbx] = {Kind::on_stack, -16};
  rule.places[pc_register] = {Kind::on_stack, -8};
  RegisterValues registers;
  registers[sp_register] = 0x7000;
  registers[rbp] = 0x7000 - 32;

  RegisterValues expected = registers;
  expected[rbx] = 77;
  expected[sp_register] = 0x7020;
  expected[pc_register] = 0x401234;
  CHECK(rule.caller(registers, memory) == expected);

  rule.cfa_register = rbp;
  rule.places[pc_register] = {Kind::on_stack, 0x18};
  CHECK_FALSE(rule.caller(registers, memory));
}

}  // namespace unknot
