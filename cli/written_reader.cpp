#include "cli/written_reader.h"

#include <fmt/core.h>

#include <array>
#include <istream>

#include "cli/file_names.h"
#include "core/transcript/transcript.h"

namespace unknot {
namespace {

class FileBuffer final : public std::streambuf {
 public:
  explicit FileBuffer(const Descriptor& file) : file_(file) {}

 private:
  int_type underflow() override {
    if (chunk_.back() == '\0') offset_ = after_hole(file_, offset_);
    const size_t count = file_.read_at(offset_, std::as_writable_bytes(std::span(chunk_)));
    offset_ += count;
    setg(chunk_.data(), chunk_.data(), chunk_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(chunk_.front());
  }

  const Descriptor& file_;
  uint64_t offset_ = 0;
  std::array<char, 1 << 16> chunk_{};
};

void share_stacks(Snapshot& snapshot, StackPool& pool) {
  for (Process& process : snapshot.processes) {
    process.threads.shrink_to_fit();
    for (Thread& thread : process.threads) {
      const auto frames = thread.stack.frames();
      thread.stack = pool.intern({frames.begin(), frames.end()});
    }
  }
}

}  // namespace

Result<Snapshot> WrittenReader::read_dump(const Input& input) {
  // One byte past the limit is enough for the reader to refuse it.
  std::string bytes(std::min<uint64_t>(input.file.size(), limits::dump_bytes + 1), '\0');
  bytes.resize(input.file.read_at(0, std::as_writable_bytes(std::span(bytes))));
  auto process = dumps_.read(bytes, rank_of_dump(input.name));
  if (!process) {
    process.error().cause = fmt::format("{}: {}", input.name, process.error().cause);
    return tl::unexpected(process.error());
  }
  Snapshot snapshot;
  snapshot.processes.push_back(*std::move(process));
  return snapshot;
}

Result<Snapshot> WrittenReader::read(const Input& input) {
  if (input.kind == Input::Kind::flight_recorder) return read_dump(input);
  FileBuffer buffer(input.file);
  std::istream stream(&buffer);
  const bool is_text = input.kind == Input::Kind::text;
  auto snapshot = is_text ? read_transcript(stream) : reports_.read(stream);
  if (!snapshot) {
    const bool is_unknown = is_text && snapshot.error().kind == ErrorKind::unrelated_input;
    const std::string_view verdict = is_unknown ? " is not a core or a saved report, and" : ":";
    snapshot.error().cause = fmt::format("{}{} {}", input.name, verdict, snapshot.error().cause);
  } else if (is_text) {
    share_stacks(*snapshot, text_stacks_);
  }
  return snapshot;
}

}  // namespace unknot
