#include "cli/input.h"

#include <unistd.h>

#include <catch2/catch.hpp>

#include "tests/system/scratch_folder.h"

namespace unknot {
namespace {

Result<Input> input_with(const std::string& content) {
  const ScratchFolder folder;
  folder.write("file", content);
  return open_input(folder.path() + "/file");
}

std::string widened(std::string_view ascii, size_t unit, bool big_endian) {
  std::string bytes;
  for (const char c : ascii) {
    const std::string zeroes(unit - 1, '\0');
    bytes += big_endian ? zeroes + c : c + zeroes;
  }
  return bytes;
}

TEST_CASE("a target is told by its content") {
  CHECK(open_input(std::to_string(getpid())).value().kind == Input::Kind::process);
  CHECK(input_with("\177ELF").value().kind == Input::Kind::core);
  CHECK(input_with(R"({"format": "unknot/1")").value().kind == Input::Kind::saved_report);
  CHECK(input_with("#0  0x01 in poll ()\n").value().kind == Input::Kind::text);
  CHECK_THAT(input_with("").error().cause, Catch::EndsWith("is empty"));
}

TEST_CASE("a saved report is found after other output, in every encoding") {
  const size_t unit = GENERATE(1U, 2U, 4U);
  const bool big_endian = GENERATE(false, true);
  // The second puts the format's name across the end of the first 256 KiB, which are read together.
  const std::string output(GENERATE_COPY(size_t{10}, 256 * 1024 / unit - 16), 'x');
  CAPTURE(unit, big_endian, output.size());
  const auto kind_of = [&](const std::string& text) {
    return input_with(widened(output + "\n" + text, unit, big_endian)).value().kind;
  };
  CHECK(kind_of(R"({"format":"unknot/1"})") == Input::Kind::saved_report);
  CHECK(kind_of(R"(  File "unknot/run.py", line 1, in main)") == Input::Kind::text);
}

}  // namespace
}  // namespace unknot
