// Frames of tools that we do not read. They are counted, so that nobody takes the report for the whole text.
#include "core/base/scan.h"
#include "core/transcript/reading.h"

namespace unknot::transcript {
namespace {

void count(std::string_view /*text*/, Reading& reading) {
  reading.end_trace();
  reading.count_unreadable();
}

// glibc's backtrace_symbols: "library(symbol+0x12)[0x7f00]".
bool is_from_glibc(std::string_view text) {
  return text.ends_with(']') && contains_any(text, {")[0x", ") [0x"}) && contains(first_word(text), "/");
}

constexpr LineRule foreign_lines[] = {
    {"@ 0x", count},  // glog and Abseil.
    {"", count, Place::line_start, nullptr, is_from_glibc},
};

}  // namespace

LineRules foreign_frame_rules() { return foreign_lines; }

}  // namespace unknot::transcript
