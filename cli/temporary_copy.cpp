#include "cli/temporary_copy.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>
#include <vector>

#include "cli/codecs.h"
#include "cli/limits.h"
#include "system/temporary_file.h"
#include "unwind/core_file/core_contents.h"

namespace unknot {
namespace {

constexpr size_t copied_chunk_size = 256 * limits::KiB;

// Most of a core is zeroes, which take no space as holes.
bool write_sparsely(const Descriptor& file, uint64_t offset, std::span<const char> bytes) {
  static constexpr std::array<char, page_size> zeroes{};
  const auto is_blank = [&](size_t at) {
    return std::memcmp(&bytes[at], zeroes.data(), std::min(zeroes.size(), bytes.size() - at)) == 0;
  };
  for (size_t begin = 0; begin < bytes.size();) {
    size_t end = begin;
    while (end < bytes.size() && !is_blank(end)) end = std::min(end + zeroes.size(), bytes.size());
    while (begin < end) {
      const ssize_t count =
          pwrite(file.number(), &bytes[begin], end - begin, static_cast<off_t>(offset + begin));
      if (count <= 0) return false;
      begin += count;
    }
    begin += zeroes.size();
  }
  return true;
}

// One line on a terminal, which is gone at the end.
class Progress {
 public:
  Progress(std::string_view action, uint64_t total) : action_(action), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) std::cerr << "\r\033[K" << std::flush;
  }

  void show(uint64_t taken, uint64_t written) {
    constexpr uint64_t worth_showing = 16 * limits::MiB;
    const auto now = std::chrono::steady_clock::now();
    if (!on_terminal_ || written < worth_showing ||
        (is_shown_ && now - last_shown_ < std::chrono::milliseconds(100)))
      return;
    is_shown_ = true;
    last_shown_ = now;
    const std::string share = total_ >= taken ? fmt::format(" ({}%)", 100 * taken / total_) : "";
    std::cerr << fmt::format("\r{}: {} MiB{}\033[K", action_, written / limits::MiB, share) << std::flush;
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string_view action_;
  uint64_t total_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point last_shown_;
};

// How large the core is whose start is in `file`, once that can be told.
std::optional<uint64_t> size_of_core(const Descriptor& file) {
  FileBytes bytes(file);
  if (bytes.read_bytes(Address(), minidump_magic.size()) == minidump_magic) {
    // Its list of memory may come last, but starts within the 4 GiB that its offsets reach.
    const auto dump = read_minidump(bytes, "");
    return dump ? std::optional(std::max<uint64_t>(dump->full_size, UINT32_MAX)) : std::nullopt;
  }
  const auto headers = read_elf_headers(bytes, Address());
  if (!headers) return std::nullopt;
  uint64_t size = 0;
  for (const Elf64_Phdr& segment : headers->segments)
    size = std::max(size, segment.p_offset + segment.p_filesz);
  return size;
}

class Copier {
 public:
  Copier(int stream, const std::string& name) : stream_(stream), name_(name) {}

  Result<TemporaryCopy> copy() && {
    // Past `ulimit -f`, let the write fail. Unlike SIG_IGN, a handler is not handed down to a debugger.
    std::signal(SIGXFSZ, [](int) {});
    refill();
    codec_ = codec_for({input_.data(), input_.size()});
    if (codec_ != nullptr) decoder_ = codec_->start();
    struct stat status{};
    fstat(stream_, &status);
    Progress progress(codec_ != nullptr ? "Unpacking" : "Reading", status.st_size);
    for (std::span<const char> part = next_part(); !part.empty(); part = next_part()) {
      if (!write_sparsely(copy_.file, size_, part)) return no_room();
      size_ += part.size();
      if (size_ >= next_look_ && !look_at_size()) return no_room();
      if (core_size_ > limits::copied_core_bytes) return too_large(limits::copied_core_bytes);
      if (core_size_ && size_ > *core_size_ + limits::bytes_after_core) break;
      const size_t limit = codec_ != nullptr ? limits::unpacked_text_bytes : limits::piped_text_bytes;
      if (!core_size_ && size_ > limit) return too_large(limit);
      progress.show(taken_, size_);
    }
    if (read_error_ != 0) return fail(fmt::format("cannot read {}: {}", name_, std::strerror(read_error_)));
    if (!extend()) return no_room();
    return std::move(copy_);
  }

 private:
  void refill() {
    size_t filled = 0;
    while (!ended_ && filled < packed_.size()) {
      const ssize_t count = read(stream_, &packed_[filled], packed_.size() - filled);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) read_error_ = errno;
      ended_ = count <= 0;
      filled += std::max<ssize_t>(count, 0);
    }
    taken_ += filled;
    input_ = std::span(packed_).first(filled);
  }

  // Empty at the end.
  std::span<const char> next_part() {
    if (input_.empty()) refill();
    if (!decoder_) return std::exchange(input_, {});
    std::span<char> room = unpacked_;
    while (!room.empty() && copy_.warning.empty()) {
      if (input_.empty()) refill();
      // Tapes and some tools pad a file with zeroes.
      if (state_ == Decoder::State::at_end && input_.empty()) break;
      if (state_ == Decoder::State::at_end && input_.front() == '\0') {
        input_ = input_.subspan(1);
        continue;
      }
      const size_t before = room.size() + input_.size();
      state_ = decoder_->decode(input_, room);
      const bool stuck = state_ == Decoder::State::going && room.size() + input_.size() == before;
      if (state_ == Decoder::State::damaged || stuck) warn(size_ + unpacked_.size() - room.size(), stuck);
    }
    return std::span(unpacked_).first(unpacked_.size() - room.size());
  }

  void warn(uint64_t unpacked, bool is_cut) {
    copy_.warning =
        fmt::format("the {} data of {} is {}: {} bytes could be unpacked{}. Copy it again if you can.",
                    codec_->name, name_, is_cut ? "cut short" : "damaged", unpacked,
                    is_cut || unpacked == 0 ? "" : ", and some may be wrong");
  }

  bool extend() const { return ftruncate(copy_.file.number(), static_cast<off_t>(size_)) == 0; }

  bool look_at_size() {
    if (!extend()) return false;
    core_size_ = size_of_core(copy_.file);
    next_look_ = 2 * size_;
    return true;
  }

  tl::unexpected<Error> no_room() const {
    return fail(fmt::format("cannot keep a temporary copy of {} in {}: {}", name_, temporary_folder(),
                            std::strerror(errno)),
                "Set TMPDIR to a folder with more room, or give a plain file, which is read in place.");
  }

  tl::unexpected<Error> too_large(size_t limit) const {
    return fail(fmt::format("{} {} over the limit of {} GiB", name_, codec_ != nullptr ? "unpacks to" : "is",
                            limit / limits::GiB),
                "Give it as a plain file, which is read in place.");
  }

  int stream_;
  const std::string& name_;
  TemporaryCopy copy_{temporary_file()};
  const Codec* codec_ = nullptr;
  std::unique_ptr<Decoder> decoder_;
  Decoder::State state_ = Decoder::State::going;
  std::vector<char> packed_ = std::vector<char>(copied_chunk_size);
  std::vector<char> unpacked_ = std::vector<char>(copied_chunk_size);
  std::span<const char> input_;
  bool ended_ = false;
  int read_error_ = 0;
  uint64_t taken_ = 0;
  uint64_t size_ = 0;
  uint64_t next_look_ = 0;
  std::optional<uint64_t> core_size_;
};

}  // namespace

Result<TemporaryCopy> temporary_copy(int stream, const std::string& name) {
  return Copier(stream, name).copy();
}

}  // namespace unknot
