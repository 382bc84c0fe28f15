// The compression formats that are unpacked: those of systemd-coredump, and gzip.
#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace unknot {

class Decoder {
 public:
  enum class State : uint8_t { going, at_end, damaged };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Takes from the front of `input` and fills the front of `output`, and shortens both by that. After the
  // end of one compressed part, another may follow.
  virtual State decode(std::span<const char>& input, std::span<char>& output) = 0;
};

struct Codec {
  std::string_view name;
  std::string_view magic;
  std::unique_ptr<Decoder> (*start)();
};

// By a file's first 8 bytes. Null if they are not compressed.
const Codec* codec_for(std::string_view head);

}  // namespace unknot
