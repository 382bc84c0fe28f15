// Text as UTF-8, however it was saved.
#pragma once

#include <istream>
#include <memory>
#include <string>
#include <string_view>

namespace unknot {

// Reads UTF-8, UTF-16 and UTF-32, with or without a byte order mark, which is dropped.
// Bytes that are not UTF-8 are taken as Windows-1252, which includes Latin-1's letters.
class DecodedInput : public std::istream {
 public:
  explicit DecodedInput(std::istream& source);

 private:
  std::unique_ptr<std::streambuf> decoder_;
};

// How much of a text's start tells its encoding.
inline constexpr size_t encoding_sample_bytes = 4096;

// `ascii` in the encoding of the text that begins with `start`, to search that text without decoding it.
std::string encoded_like(std::string_view start, std::string_view ascii);

// Appends `bytes` as UTF-8, taking those that are not as Windows-1252.
void append_repaired(std::string& out, std::string_view bytes);

}  // namespace unknot
