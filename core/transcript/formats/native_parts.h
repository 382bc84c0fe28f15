// The parts of a native frame that several tools print alike.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/snapshot/stack.h"

namespace unknot::transcript {

struct SourcePlace {
  std::string_view file;
  int line = 0;

  void copy_to(Frame& frame) const;
};

// "file:line" or "file:line:column", and nothing else.
std::optional<SourcePlace> read_source_place(std::string_view text);

// Where the bracket that closes the one at `open` is, skipping strings; npos if there is none.
size_t closing_bracket(std::string_view text, size_t open);
bool has_open_bracket(std::string_view symbol);

// "name=", as debuggers start an argument.
bool starts_with_argument(std::string_view text);
// That, or the "name = " of a local in `bt full`.
bool starts_with_variable(std::string_view text);
// Where the first "(name=" is; npos if there is none.
size_t find_arguments(std::string_view text);
// From "a=1, b=2". Arguments whose value the debugger did not have are left out.
std::vector<Variable> read_arguments(std::string_view text);

// Removes " + 12" or "+0x1f" from the end of `text`.
std::optional<uint64_t> take_offset(std::string_view& text);

}  // namespace unknot::transcript
