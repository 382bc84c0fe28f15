// The text of saved reports as the parser takes it, with a way to look ahead and to skip.
#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <streambuf>
#include <string_view>
#include <vector>

namespace unknot {

class JsonText {
 public:
  // The parser's input. The default one is the end.
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    char operator*() const { return *text->next_; }
    Iterator& operator++() {
      if (*text->next_++ == '\n') text->skip_indentation();
      return *this;
    }
    bool operator==(const Iterator& /*end*/) const { return text->ends_for_parser(); }

    JsonText* text = nullptr;
  };

  // Goes on with `source`, which must outlive the reading of it.
  void start(std::streambuf& source);
  // Stops before a '{' that is the first thing on its line, or follows the previous object.
  bool skip_to_object();

  // What comes next: at least as much as a stack whose text is worth keeping, unless the text ends before.
  std::string_view ahead();
  // `count` is within what ahead() gave.
  void skip(size_t count) { next_ += count; }
  // How many bytes were taken.
  uint64_t offset() const { return dropped_ + static_cast<uint64_t>(next_ - buffer_.data()); }
  // The bytes from an earlier offset to here, if they are no more than ahead() promised there.
  std::optional<std::string_view> since(uint64_t start) const;
  // The parser keeps a whole value in memory, so for it the text ends within one that is past the limit.
  void begin_value() { value_start_ = offset(); }
  bool value_is_too_long() const;

 private:
  bool at_end() { return next_ == end_ && !refill(); }
  bool ends_for_parser() { return next_ == end_ && (value_is_too_long() || !refill()); }
  bool refill();
  // Half of a pretty-printed report is this, and the parser is slow at it.
  void skip_indentation() {
    while (next_ != end_ && *next_ == ' ') ++next_;
  }

  std::streambuf* source_ = nullptr;  // Null once it has ended.
  std::vector<char> buffer_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  uint64_t value_start_ = 0;
  uint64_t dropped_ = 0;  // Bytes before the buffer.
};

}  // namespace unknot
