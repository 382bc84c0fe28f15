// The line tables that gcc writes, held against readelf.
#include "unwind/debug_info/line_program.h"

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <map>

#include "tests/command_output.h"
#include "tests/system/scratch_folder.h"

namespace unknot {
namespace {

struct SourceLine {
  std::string file;
  int line = 0;
};

// One unit with inlined functions from several headers.
struct CompiledUnit {
  explicit CompiledUnit(std::string_view options) {
    command_output(fmt::format("gcc -shared -fPIC -D_FORTIFY_SOURCE=2 -w {} '" TESTS_DIR
                               "/../fixtures/harm/awkward.c' -o {}",
                               options, library));
  }

  std::string section(std::string_view name) const {
    return command_output(fmt::format(
        "objcopy -O binary -j {0} --set-section-flags {0}=alloc {1} {1}.section && cat {1}.section", name,
        library));
  }

  // Each row holds up to the next one. Line 0 ends a sequence.
  std::map<uint64_t, SourceLine> rows_by_readelf() const {
    std::map<uint64_t, SourceLine> rows;
    for (const auto& words : command_table("readelf --wide --debug-dump=decodedline " + library)) {
      if (words.size() < 3 || !words[2].starts_with("0x")) continue;
      const uint64_t address = std::stoull(words[2], nullptr, 16);
      if (words[1] != "-") {
        rows[address] = {words[0], std::stoi(words[1])};
      } else {
        rows[address] = {};
      }
    }
    return rows;
  }

  ScratchFolder folder;
  std::string library = folder.path() + "/unit.so";
};

}  // namespace

TEST_CASE("every byte of code has the file and line that readelf gives it") {
  const std::string options =
      GENERATE("-O0 -gdwarf-2", "-O2 -gdwarf-3", "-O2 -gdwarf-4", "-O2 -gdwarf-5", "-Os -gdwarf-5 -gdwarf64",
               "-O2 -gdwarf-5 -gdwarf64 -gno-as-loc-support -gno-variable-location-views");
  INFO(options);
  const CompiledUnit unit(options);
  const std::string programs = unit.section(".debug_line");
  const std::string line_strings = unit.section(".debug_line_str");
  const std::string strings = unit.section(".debug_str");
  const LineProgram program({programs, line_strings, strings}, 0);

  const std::map<uint64_t, SourceLine> expected = unit.rows_by_readelf();
  REQUIRE(expected.size() > 50);
  std::vector<uint64_t> addresses;
  for (uint64_t address = expected.begin()->first; address <= expected.rbegin()->first; ++address)
    addresses.push_back(address);
  const std::vector<LineRow> rows = program.rows_at(addresses);
  REQUIRE(rows.size() == addresses.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const SourceLine& place = std::prev(expected.upper_bound(addresses[i]))->second;
    INFO(fmt::format("{:#x} in {}", addresses[i], place.file));
    REQUIRE(rows[i].line == place.line);
    if (place.line != 0) REQUIRE_THAT(program.path_of(rows[i].file), Catch::EndsWith(place.file));
  }
}

TEST_CASE("a line table that is cut short gives no wrong line") {
  const CompiledUnit unit("-O1 -gdwarf-4");
  const std::string programs = unit.section(".debug_line");
  std::vector<uint64_t> addresses;
  for (const auto& [address, place] : unit.rows_by_readelf()) addresses.push_back(address);
  const std::vector<LineRow> whole = LineProgram({programs, {}, {}}, 0).rows_at(addresses);
  REQUIRE(whole.front().line != 0);
  for (size_t size = 0; size < programs.size(); size += 7) {
    const std::string front = programs.substr(0, size);
    const std::vector<LineRow> rows = LineProgram({front, {}, {}}, 0).rows_at(addresses);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].line != 0) REQUIRE(rows[i].line == whole[i].line);
    }
  }
}

}  // namespace unknot
