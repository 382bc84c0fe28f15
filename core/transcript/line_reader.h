// Cuts a stream into lines, and undoes a mail's quoted-printable.
#pragma once

#include <istream>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/decoded_input.h"

namespace unknot::transcript {

class LineReader {
 public:
  explicit LineReader(std::istream& source);

  // The next line without its end, valid until the next call.
  std::optional<std::string_view> next();

  bool is_binary() const { return binary_; }
  size_t overlong_lines() const { return overlong_lines_; }  // Only their start was given.

 private:
  bool refill();
  std::optional<std::string_view> next_physical();

  DecodedInput input_;
  std::string chunk_;
  std::string_view unread_;
  std::string long_line_;  // One that spans chunks.
  std::string unquoted_;
  bool has_returns_ = false;
  bool after_return_ = false;
  bool quoted_printable_ = false;
  bool binary_ = false;
  size_t overlong_lines_ = 0;
};

}  // namespace unknot::transcript
