// The instruction decoder against objdump, on the libraries that this program has loaded.
#include "core/target/processor/x86_64_instruction.h"

#include <catch2/catch.hpp>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>

#include "core/base/scan.h"
#include "core/target/processor/processor.h"
#include "tests/core/fake_memory.h"

namespace unknot {
namespace {

using namespace std::string_literals;

#if defined(__x86_64__) && defined(__linux__)

// A line of objdump's: "  26004:\te8 07 00 00 00 \tcall   26010 <abort>".
struct Disassembled {
  Address address;
  std::vector<uint8_t> code;
  std::string_view text;
};

std::optional<Disassembled> parse_objdump_line(std::string_view line) {
  skip_spaces(line);
  const auto address = take_number<uint64_t>(line, 16);
  if (!address || !skip(line, ":\t")) return std::nullopt;
  Disassembled result{Address(*address)};
  for (; const auto byte = take_number<uint8_t>(line, 16); skip(line, " ")) result.code.push_back(*byte);
  result.text = trim(before(line, "\n"));
  return result;
}

uint64_t hex_at_start(std::string_view text) {
  skip_spaces(text);
  skip(text, "0x");
  return take_number<uint64_t>(text, 16).value_or(0);
}

// How the decoder differs from objdump, or nothing.
std::string_view disagreement(const Disassembled& expected) {
  std::vector<uint8_t> code = expected.code;
  code.resize(32, 0x90);  // So that the bytes at hand do not give the length away.
  const auto decoded = x86_64::decode(code, expected.address);
  if (!decoded) return "not decoded";
  if (decoded->next - expected.address != expected.code.size()) return "length";
  const std::string_view text = before(before(expected.text, " <"), "#");
  if (decoded->is_call() != (text.starts_with("call") || contains(text, " call"))) return "call";
  if (decoded->rip_relative().has_value() != contains(text, "(%rip)")) return "relative to %rip";
  if (decoded->from_next && decoded->rip_relative()->value() != hex_at_start(after(expected.text, "# ")))
    return "operand's address";
  const bool branches = text.starts_with('j') || text.starts_with("call");
  if (branches && !contains(text, "*") &&
      (decoded->next + decoded->immediate).value() != hex_at_start(after(text, " ")))
    return "branch target";
  // The unwinder follows the stack pointer through these.
  if (starts_with_any(text, {"add ", "sub ", "and ", "mov ", "lea "}) &&
      (decoded->wide && decoded->destination() == x86_64::rsp) != trim(text).ends_with(",%rsp"))
    return "destination";
  return {};
}

std::set<std::string> loaded_libraries() {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (contains(line, " r-xp ") && contains(line, ".so")) paths.insert(line.substr(line.find('/')));
  }
  return paths;
}

TEST_CASE("the decoder agrees with objdump on real libraries") {
  const char* soak = std::getenv("UNKNOT_SOAK");
  const size_t most_per_library = soak != nullptr && std::string_view(soak) == "1" ? SIZE_MAX : 30'000;
  size_t total = 0;
  for (const std::string& path : loaded_libraries()) {
    const std::string command = "objdump --disassemble --section=.text --insn-width=15 '" + path + "'";
    // NOLINTNEXTLINE(cert-env33-c): the path is the loader's.
    const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), pclose);
    REQUIRE(output);
    size_t count = 0;
    for (std::array<char, 4096> line{};
         count < most_per_library && std::fgets(line.data(), line.size(), output.get()) != nullptr;) {
      auto expected = parse_objdump_line(line.data());
      if (!expected || contains(expected->text, "(bad)")) continue;
      // objdump shows fwait as a part of the x87 instruction after it.
      if (expected->code.front() == 0x9B && expected->code.size() > 1) continue;
      ++count;
      if (const auto what = disagreement(*expected); !what.empty()) FAIL(path << ": " << what << line.data());
    }
    total += count;
  }
  CHECK(total > 50'000);
}

#endif

constexpr Address code_start(0x1000);

// Lays out `code` after some padding, and gives the address that follows it.
Address put_code(FakeMemory& memory, const std::string& code) {
  memory.put_bytes(code_start - 64, std::string(64, '\x90') + code);
  return code_start + code.size();
}

TEST_CASE("an instruction that is cut short is not decoded") {
  const std::vector<uint8_t> call{0xE8, 1, 0, 0, 0};
  CHECK(x86_64::decode(call, code_start).value().next == code_start + 5);
  CHECK_FALSE(x86_64::decode(std::span(call).first(4), code_start));
  CHECK_FALSE(x86_64::decode(std::vector<uint8_t>(20, 0x66), code_start));
}

TEST_CASE("a return address follows a call of any form") {
  const auto follows_call = [](const std::string& code) {
    FakeMemory memory;
    return x86_64_processor().follows_call(put_code(memory, code), memory);
  };
  CHECK(follows_call("\xe8\x10\0\0\0"s));             // call .+0x15
  CHECK(follows_call("\x41\xff\xd3"));                // call *%r11
  CHECK(follows_call("\x41\xff\x94\x24\0\1\0\0"s));   // call *0x100(%r12)
  CHECK_FALSE(follows_call("\xff\xe0"));              // jmp *%rax
  CHECK_FALSE(follows_call("\xff\xd0\x48\x89\xc7"));  // call *%rax; mov %rax, %rdi
}

TEST_CASE("a getter's variable is found after its prologue") {
  FakeMemory memory;
  // endbr64; push %rbp; mov %rsp, %rbp; mov 0x20(%rip), %rax
  const Address end = put_code(memory, "\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\x48\x8b\x05\x20\0\0\0"s);
  CHECK(x86_64_processor().variable_returned_by(memory, code_start) == end + 0x20);
  CHECK_FALSE(x86_64_processor().variable_returned_by(memory, code_start - 32));
}

TEST_CASE("a call's constant arguments are found before it") {
  FakeMemory memory;
  // lea 0x40(%rip), %rsi; mov $0x4000bf, %edi; call. The constant holds the opcode of its own instruction.
  const Address end = put_code(memory, "\x48\x8d\x35\x40\0\0\0\xbf\xbf\0\x40\0\xe8\1\1\1\1"s);
  CHECK(x86_64_processor().constant_argument(memory, end, 0) == Address(0x4000bf));
  CHECK(x86_64_processor().constant_argument(memory, end, 1) == code_start + 7 + 0x40);
}

}  // namespace
}  // namespace unknot
