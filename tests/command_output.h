// What a tool such as readelf says, for the tests that take it as their oracle.
#pragma once

#include <array>
#include <catch2/catch.hpp>
#include <cstdio>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace unknot {

inline std::string command_output(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(cert-env33-c)
  REQUIRE(pipe != nullptr);
  std::string output;
  std::array<char, 4096> buffer{};
  while (const size_t count = fread(buffer.data(), 1, buffer.size(), pipe))
    output.append(buffer.data(), count);
  INFO(command);
  REQUIRE(pclose(pipe) == 0);
  return output;
}

// The words of each line of the output.
inline std::vector<std::vector<std::string>> command_table(const std::string& command) {
  std::vector<std::vector<std::string>> table;
  std::istringstream output(command_output(command));
  for (std::string line; std::getline(output, line);) {
    std::istringstream words(line);
    table.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  return table;
}

}  // namespace unknot
