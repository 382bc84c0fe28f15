// Data files that the build puts into the binary.
#pragma once

#include <span>
#include <string_view>

namespace unknot {

struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

std::span<const EmbeddedFile> builtin_layouts();
std::span<const EmbeddedFile> builtin_opcodes();
std::span<const EmbeddedFile> builtin_rules();

}  // namespace unknot
