#include "cli/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cli/codecs.h"
#include "cli/limits.h"
#include "cli/temporary_copy.h"
#include "core/base/decoded_input.h"
#include "core/base/scan.h"
#include "core/torch/flight_recorder.h"
#include "system/proc_files.h"
#include "unwind/core_file/core_contents.h"

namespace unknot {
namespace {

constexpr size_t chunk_size = 256 * limits::KiB;

tl::unexpected<Error> system_failure(std::string_view action, std::string_view name) {
  return fail(fmt::format("cannot {} {}: {}", action, name, std::strerror(errno)));
}

Result<Descriptor> open_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) return system_failure("open", path);
    return fail(fmt::format("no such file: {}", path),
                "A TARGET is a process id, a file, or -. See `unknot --help`.");
  }
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
    return fail(fmt::format("{} is {}", path, S_ISDIR(status.st_mode) ? "a folder" : "not a file"),
                "Give a core, a saved report or a text file.");
  }
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("open", path);
  return file;
}

std::string read_part(const Descriptor& file, uint64_t offset, size_t count) {
  std::string part(count, '\0');
  part.resize(file.read_at(offset, std::as_writable_bytes(std::span(part))));
  return part;
}

// Anywhere in the file, since a report may follow any amount of a debugger's output.
bool names_our_format(const Descriptor& file) {
  const std::string start = read_part(file, 0, encoding_sample_bytes);
  const std::string mark = encoded_like(start, "\"unknot/");
  const size_t digit_bytes = encoded_like(start, "1").size();
  constexpr size_t overlap = 64;
  for (uint64_t offset = 0, size = file.size(); offset < size;
       offset = after_hole(file, offset + chunk_size - overlap)) {
    const std::string part = read_part(file, offset, chunk_size);
    // Unlike find(), memmem() is not slowed by a first byte that is frequent, as NUL is in UTF-16.
    for (std::string_view rest = part;
         const void* found = memmem(rest.data(), rest.size(), mark.data(), mark.size());) {
      rest.remove_prefix(static_cast<size_t>(static_cast<const char*>(found) - rest.data()) + mark.size());
      if (std::ranges::any_of(rest.substr(0, digit_bytes), is_digit)) return true;
    }
  }
  return false;
}

Result<Input::Kind> kind_of(const Descriptor& file, std::string_view name) {
  const std::string head = read_part(file, 0, 32);
  if (head.empty()) return fail(fmt::format("{} is empty", name));
  if (head.starts_with("\177ELF") || head.starts_with(minidump_magic)) return Input::Kind::core;
  constexpr uint64_t tar_magic_offset = 257;
  const std::string tar_magic = read_part(file, tar_magic_offset, 8);
  if (starts_with_any(head, {"PK\3\4", "PK\5\6"}) ||
      (tar_magic.starts_with("ustar") && tar_magic.find('\0') != std::string::npos))
    return Input::Kind::archive;
  if (file.size() > limits::written_file_bytes) {
    return fail(fmt::format("{} is not a core, and is over the limit of {} GiB", name,
                            limits::written_file_bytes / limits::GiB),
                "Give only the part that has the backtraces, such as its end: tail -c 1G FILE | unknot -");
  }
  if (head.starts_with(R"({"format": "unknot/1")")) return Input::Kind::saved_report;
  if (head.starts_with("\xcf\xfa\xed\xfe")) {
    return fail(fmt::format("{} is a macOS file", name), "Open it in lldb, with unknot's plugin.");
  }
  if (is_flight_recorder_dump(read_part(file, 0, dump_sample_bytes))) return Input::Kind::flight_recorder;
  return names_our_format(file) ? Input::Kind::saved_report : Input::Kind::text;
}

bool can_be_read_in_place(const Descriptor& file) {
  struct stat status{};
  return fstat(file.number(), &status) == 0 && S_ISREG(status.st_mode) &&
         lseek(file.number(), 0, SEEK_CUR) == 0 && codec_for(read_part(file, 0, 8)) == nullptr;
}

// A core that systemd-coredump has compressed is often compressed again for a bug report.
Result<void> make_plain(Input& input) {
  for (size_t layer = 0; !can_be_read_in_place(input.file); ++layer) {
    if (layer == limits::compression_layers)
      return fail(fmt::format("{} is compressed more than {} times", input.name, limits::compression_layers));
    auto copy = temporary_copy(input.file.number(), input.name);
    if (!copy) return tl::unexpected(copy.error());
    if (copy->file.size() == 0 && !copy->warning.empty()) return fail(copy->warning);
    input.file = std::move(copy->file);
    input.is_copy = true;
    if (input.warning.empty()) input.warning = std::move(copy->warning);
  }
  return {};
}

}  // namespace

uint64_t after_hole(const Descriptor& file, uint64_t offset) {
  const off_t position = lseek(file.number(), 0, SEEK_CUR);  // Standard input shares it with our caller.
  const off_t data = lseek(file.number(), static_cast<off_t>(offset), SEEK_DATA);
  const bool only_hole_left = data < 0 && errno == ENXIO;
  lseek(file.number(), position, SEEK_SET);
  return std::max<uint64_t>(offset, only_hole_left ? file.size() : std::max<off_t>(data, 0));
}

Result<Input> open_input(const std::string& word) {
  if (const auto id = parse_number<ProcessId>(word); id && *id >= 0) {
    const bool only_a_file = access(word.c_str(), F_OK) == 0 && !ProcFiles().stat(*id, *id);
    if (!only_a_file) return Input{.name = "process " + word, .process = *id};
  }
  const std::string name = word == "-" ? "standard input" : word;
  auto file = word == "-" ? Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) : open_file(word);
  if (!file) return tl::unexpected(file.error());
  return identified({.name = name, .file = *std::move(file), .is_standard_input = word == "-"});
}

Result<Input> identified(Input input) {
  const auto kind = make_plain(input).and_then([&] { return kind_of(input.file, input.name); });
  if (!kind) return tl::unexpected(kind.error());
  input.kind = *kind;
  return input;
}

}  // namespace unknot
