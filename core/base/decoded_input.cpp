#include "core/base/decoded_input.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/base/unicode.h"
#include "core/base/units.h"

namespace unknot {
namespace {

constexpr size_t chunk_bytes = 64 * limits::KiB;

struct Encoding {
  size_t unit = 1;  // Bytes in a code unit.
  bool big_endian = false;
};

char32_t unit_at(std::string_view bytes, Encoding encoding) {
  char32_t value = 0;
  for (size_t i = 0; i < encoding.unit; ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[encoding.big_endian ? i : encoding.unit - 1 - i]);
  }
  return value;
}

// Without a byte order mark, the encoding is the one in which most of the text is ASCII.
Encoding detect(std::string_view start) {
  start = start.substr(0, encoding_sample_bytes);
  for (const Encoding wide : {Encoding{4, false}, Encoding{4, true}, Encoding{2, false}, Encoding{2, true}}) {
    const size_t units = start.size() / wide.unit;
    if (units > 0 && unit_at(start, wide) == U'\uFEFF') return wide;
    size_t ascii = 0;
    for (size_t i = 0; i < units; ++i) {
      const char32_t unit = unit_at(start.substr(i * wide.unit), wide);
      if (unit > 0 && unit < 0x80) ++ascii;
    }
    if (ascii * 2 > units) return wide;
  }
  return {};
}

size_t ascii_length(std::string_view bytes) {
  size_t length = 0;
  for (uint64_t word = 0; length + sizeof word <= bytes.size(); length += sizeof word) {
    std::memcpy(&word, bytes.data() + length, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (length < bytes.size() && static_cast<unsigned char>(bytes[length]) < 0x80) ++length;
  return length;
}

// How much of `bytes` is left if a last character, which may lack its end, is held back.
size_t whole_characters(std::string_view bytes) {
  for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
    if (static_cast<unsigned char>(bytes[bytes.size() - back]) >= 0xC0) return bytes.size() - back;
  }
  return bytes.size();
}

class Decoder : public std::streambuf {
 public:
  explicit Decoder(std::istream& source) : source_(source) {}

 private:
  int_type underflow() override {
    size_t start = 0;
    for (decoded_.clear(); decoded_.size() == start;) {
      if (!source_) return traits_type::eof();
      const bool first = !encoding_;
      decode_chunk();
      if (first && decoded_.starts_with("\uFEFF")) start = std::strlen("\uFEFF");
    }
    setg(decoded_.data(), decoded_.data() + start, decoded_.data() + decoded_.size());
    return traits_type::to_int_type(*gptr());
  }

  void decode_chunk() {
    const size_t held = raw_.size();
    raw_.resize(held + chunk_bytes);
    source_.read(raw_.data() + held, chunk_bytes);
    raw_.resize(held + static_cast<size_t>(source_.gcount()));
    if (!encoding_) encoding_ = detect(raw_);
    raw_.erase(0, encoding_->unit == 1   ? decode_bytes()
                  : encoding_->unit == 2 ? decode_utf16()
                                         : decode_utf32());
  }

  size_t decode_bytes() {
    const size_t length = source_ ? whole_characters(raw_) : raw_.size();
    append_repaired(decoded_, std::string_view(raw_).substr(0, length));
    return length;
  }

  size_t decode_utf16() {
    std::u16string units(raw_.size() / 2, 0);
    for (size_t i = 0; i < units.size(); ++i)
      units[i] = static_cast<char16_t>(unit_at({&raw_[2 * i], 2}, {2, encoding_->big_endian}));
    if (!units.empty() && is_lead_surrogate(units.back())) units.pop_back();  // Its partner is yet to come.
    const size_t length = 2 * units.size();
    append_utf16(decoded_, std::move(units));
    return length;
  }

  size_t decode_utf32() {
    size_t at = 0;
    for (; at + 4 <= raw_.size(); at += 4) append_utf8(decoded_, unit_at({&raw_[at], 4}, *encoding_));
    return at;
  }

  std::istream& source_;
  std::optional<Encoding> encoding_;
  std::string raw_;
  std::string decoded_;
};

}  // namespace

DecodedInput::DecodedInput(std::istream& source)
    : std::istream(nullptr), decoder_(std::make_unique<Decoder>(source)) {
  rdbuf(decoder_.get());
  exceptions(badbit);  // Or running out of memory would pass for the end of the text.
}

std::string encoded_like(std::string_view start, std::string_view ascii) {
  const Encoding encoding = detect(start);
  std::string bytes(ascii.size() * encoding.unit, '\0');
  for (size_t i = 0; i < ascii.size(); ++i)
    bytes[i * encoding.unit + (encoding.big_endian ? encoding.unit - 1 : 0)] = ascii[i];
  return bytes;
}

void append_repaired(std::string& out, std::string_view bytes) {
  // Where Windows-1252 differs from Latin-1: bytes 0x80 to 0x9F.
  static constexpr std::u16string_view windows = u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  std::string_view rest = bytes;
  while (rest.remove_prefix(ascii_length(rest)), !rest.empty()) {
    const size_t position = bytes.size() - rest.size();
    if (take_code_point(rest)) continue;
    const char32_t byte = static_cast<unsigned char>(bytes[position]);
    out += bytes.substr(0, position);
    append_utf8(out, byte < 0xA0 ? windows[byte - 0x80] : byte);
    bytes = rest;
  }
  out += bytes;
}

}  // namespace unknot
