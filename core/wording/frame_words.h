// How a report names frames, and counts and lists things. The results still need `printable`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/reading/stack_reading.h"

namespace unknot {

// "1 frame", "2 frames"
std::string counted(size_t count, std::string_view noun);
std::string capitalised(std::string text);
// "a, b and c"
std::string listed(std::span<const std::string> items);
// After a comma, unless either is empty.
void append_clause(std::string& text, std::string_view clause);
// "5, 9-14"
std::string number_ranges(std::vector<int64_t> numbers);

// "Checkpoint.save", "h5::File::flush", or "??"
std::string_view frame_name(const Frame& frame);
// "save", "flush"
std::string_view unqualified_name(const Frame& frame);
// "train.py:88", "torch/_tensor.py:488", or the module, which also says more than a line of the C library.
std::string short_location(const Frame& frame, const FrameRole& role);
// "/src/reader.cpp:212 in libreader.so+0x1f30"
std::string full_location(const Frame& frame);
// The frame's source line, with a mark if the file is no longer the one that the process runs.
std::string source_text(const Frame& frame);

}  // namespace unknot
