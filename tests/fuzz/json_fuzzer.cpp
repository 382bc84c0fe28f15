// Saved reports, through their reader and on to every page.
#include <algorithm>
#include <array>
#include <random>
#include <sstream>

#include "core/snapshot/json.h"
#include "tests/fuzz/every_page.h"
#include "tests/fuzz/fuzzer.h"

namespace {

constexpr std::array<std::string_view, 14> odd_values{"null",        "0",
                                                      "-1",          "1",
                                                      "[]",          "2147483647",
                                                      "-2147483648", "9223372036854775807",
                                                      "{}",          "1e308",
                                                      "-1e308",      "-9223372036854775808",
                                                      "\"\"",        R"("\u001b[2J\r\n")"};

// The first scalar after `from` that is a member's value; empty if there is none.
std::string_view value_after(std::string_view json, size_t from) {
  const size_t start = json.find_first_not_of("\": [", json.find("\":", from));
  if (start == std::string_view::npos || json[start] == '{') return {};
  if (json[start - 1] == '"') return json.substr(start - 1, json.find('"', start) - start + 2);
  return json.substr(start, json.find_first_of(",]}\n", start) - start);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::istringstream json{std::string(unknot::fuzz::as_text(data, size))};
  if (const auto snapshot = unknot::read_snapshot_json(json)) unknot::fuzz::show_every_page(*snapshot, size);
  return 0;
}

// Most changes of bytes only break the syntax. Changing a whole value gets through to the analysis.
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view json = unknot::fuzz::as_text(data, size);
  const std::string_view old = value_after(json, random() % (size + 1));
  if (old.empty() || random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const auto at = static_cast<size_t>(old.data() - json.data());
  // The same member of another object has a value of the right type.
  const size_t key = json.rfind('"', json.rfind("\":", at) - 1);
  const size_t namesake = key < at ? json.find(json.substr(key, at - key), random() % size) : at;
  const std::string_view value =
      random() % 2 == 0 ? odd_values.at(random() % odd_values.size())
                        : value_after(json, std::min(namesake, random() % 4 == 0 ? random() % size : size));
  const std::string changed = std::string(json).replace(at, old.size(), value).substr(0, max_size);
  std::ranges::copy(changed, data);
  return changed.size();
}
