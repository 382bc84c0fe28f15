#include "core/snapshot/json_text.h"

#include <cstring>

#include "core/snapshot/limits.h"

namespace unknot {

void JsonText::start(std::streambuf& source) {
  source_ = &source;
  buffer_.resize(4 * limits::json_stack_text_bytes);
  next_ = end_ = buffer_.data();
  dropped_ = 0;
}

bool JsonText::value_is_too_long() const { return offset() - value_start_ > limits::text_line_bytes; }

bool JsonText::refill() {
  if (source_ == nullptr) return false;
  const auto kept = static_cast<size_t>(end_ - next_);
  dropped_ = offset();
  std::memmove(buffer_.data(), next_, kept);
  const auto room = static_cast<std::streamsize>(buffer_.size() - kept);
  const std::streamsize count = source_->sgetn(buffer_.data() + kept, room);
  if (count < room) source_ = nullptr;
  next_ = buffer_.data();
  end_ = next_ + kept + count;
  return count > 0;
}

bool JsonText::skip_to_object() {
  for (bool line_is_blank = true; !at_end(); ++next_) {
    const char c = *next_;
    if (c == '{' && line_is_blank) {
      begin_value();
      return true;
    }
    line_is_blank = c == '\n' || c == '\r' || (line_is_blank && (c == ' ' || c == '\t'));
  }
  return false;
}

std::string_view JsonText::ahead() {
  if (static_cast<size_t>(end_ - next_) < limits::json_stack_text_bytes) refill();
  return {next_, end_};
}

std::optional<std::string_view> JsonText::since(uint64_t start) const {
  if (start < dropped_ || offset() - start > limits::json_stack_text_bytes) return std::nullopt;
  return std::string_view(buffer_.data() + (start - dropped_), next_);
}

}  // namespace unknot
