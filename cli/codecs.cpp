#include "cli/codecs.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <bit>

#include "cli/limits.h"

namespace unknot {
namespace {

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() { inflateInit2(&stream_, 16 + MAX_WBITS); }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  State decode(std::span<const char>& input, std::span<char>& output) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (status == Z_STREAM_END) return inflateReset(&stream_) == Z_OK ? State::at_end : State::damaged;
    return status == Z_OK || status == Z_BUF_ERROR ? State::going : State::damaged;
  }

 private:
  z_stream stream_{};
};

class XzDecoder final : public Decoder {
 public:
  ~XzDecoder() override { lzma_end(&stream_); }

  State decode(std::span<const char>& input, std::span<char>& output) override {
    if (!started_ && lzma_stream_decoder(&stream_, limits::compression_window, 0) != LZMA_OK)
      return State::damaged;
    stream_.next_in = reinterpret_cast<const uint8_t*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<uint8_t*>(output.data());
    stream_.avail_out = output.size();
    const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    started_ = status != LZMA_STREAM_END;
    if (status == LZMA_STREAM_END) return State::at_end;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? State::going : State::damaged;
  }

 private:
  lzma_stream stream_ = LZMA_STREAM_INIT;
  bool started_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  // As for `zstd --long`.
  ZstdDecoder() {
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, std::countr_zero(limits::compression_window));
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

  State decode(std::span<const char>& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_, &to, &from);
    input = input.subspan(from.pos);
    output = output.subspan(to.pos);
    return ZSTD_isError(status) != 0 ? State::damaged : status == 0 ? State::at_end : State::going;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class Lz4Decoder final : public Decoder {
 public:
  Lz4Decoder() { LZ4F_createDecompressionContext(&context_, LZ4F_VERSION); }
  ~Lz4Decoder() override { LZ4F_freeDecompressionContext(context_); }

  State decode(std::span<const char>& input, std::span<char>& output) override {
    size_t taken = input.size();
    size_t given = output.size();
    const size_t status = LZ4F_decompress(context_, output.data(), &given, input.data(), &taken, nullptr);
    if (LZ4F_isError(status) != 0) return State::damaged;
    input = input.subspan(taken);
    output = output.subspan(given);
    return status == 0 ? State::at_end : State::going;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

template <class Kind>
std::unique_ptr<Decoder> start() {
  return std::make_unique<Kind>();
}

constexpr std::array<Codec, 5> codecs{{{"zstd", "\x28\xb5\x2f\xfd", start<ZstdDecoder>},
                                       {"zstd", "\x50\x2a\x4d\x18", start<ZstdDecoder>},  // By pzstd.
                                       {"gzip", "\x1f\x8b", start<GzipDecoder>},
                                       {"xz", "\xfd\x37zXZ", start<XzDecoder>},
                                       {"lz4", "\x04\x22\x4d\x18", start<Lz4Decoder>}}};

}  // namespace

const Codec* codec_for(std::string_view head) {
  for (const Codec& codec : codecs) {
    if (head.starts_with(codec.magic)) return &codec;
  }
  return nullptr;
}

}  // namespace unknot
