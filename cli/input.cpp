#include "cli/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/base/limits.h"
#include "system/proc_files.h"
#include "system/temporary_file.h"

namespace unknot {
namespace {

constexpr size_t chunk_size = 256 * limits::KiB;

struct Packer {
  std::string_view magic;
  std::string_view program;
};
constexpr std::array<Packer, 4> packers{
    {{"\x28\xb5\x2f\xfd", "zstd"}, {"\x1f\x8b", "gzip"}, {"\xfd\x37zXZ", "xz"}, {"\x04\x22\x4d\x18", "lz4"}}};

tl::unexpected<Error> system_failure(std::string_view action, std::string_view name) {
  return fail(fmt::format("cannot {} {}: {}", action, name, std::strerror(errno)));
}

Result<Descriptor> copy_of_stream(int stream, std::string_view name) {
  Descriptor copy = temporary_file();
  std::vector<char> chunk(chunk_size);
  for (size_t total = 0; total <= limits::piped_bytes;) {
    const ssize_t count = read(stream, chunk.data(), chunk.size());
    if (count == 0) return copy;
    if (count < 0) return system_failure("read", name);
    errno = ENOSPC;  // What a short write means.
    if (write(copy.number(), chunk.data(), count) != count)
      return system_failure("keep a temporary copy of", name);
    total += count;
  }
  return fail(fmt::format("{} is over the limit of {} GiB", name, limits::piped_bytes / limits::GiB),
              "Give it as a file.");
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
  return S_ISREG(status.st_mode) ? std::move(file) : copy_of_stream(file.number(), path);
}

Result<Descriptor> open_standard_input(std::string_view name) {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0) {
    return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  }
  return copy_of_stream(STDIN_FILENO, name);
}

std::string read_part(const Descriptor& file, uint64_t offset, size_t count) {
  std::string part(count, '\0');
  part.resize(file.read_at(offset, std::as_writable_bytes(std::span(part))));
  return part;
}

// Anywhere in the file, since a report may follow any amount of a debugger's output.
bool names_our_format(const Descriptor& file) {
  constexpr std::string_view mark = "\"unknot/";
  constexpr size_t overlap = 64;
  for (uint64_t offset = 0, size = file.size(); offset < size; offset += chunk_size - overlap) {
    std::string part = read_part(file, offset, chunk_size);
    if (part.find('\0') != std::string::npos) std::erase(part, '\0');  // UTF-16 and UTF-32.
    for (size_t at = part.find(mark); at != std::string::npos; at = part.find(mark, at + 1)) {
      if (std::isdigit(static_cast<unsigned char>(part[at + mark.size()])) != 0) return true;
    }
  }
  return false;
}

Result<Input::Kind> kind_of(const Descriptor& file, std::string_view name) {
  const std::string head = read_part(file, 0, 32);
  if (head.empty()) return fail(fmt::format("{} is empty", name));
  if (head.starts_with("\177ELF")) return Input::Kind::core;
  if (head.starts_with(R"({"format": "unknot/1")")) return Input::Kind::saved_report;
  if (head.starts_with("\xcf\xfa\xed\xfe")) {
    return fail(fmt::format("{} is a macOS file", name), "Open it in lldb, with unknot's plugin.");
  }
  for (const auto& [magic, program] : packers) {
    if (head.starts_with(magic)) {
      return fail(fmt::format("{} is compressed", name),
                  fmt::format("Unpack it on the way: {} -dc FILE | unknot -", program));
    }
  }
  return names_our_format(file) ? Input::Kind::saved_report : Input::Kind::text;
}

}  // namespace

Result<Input> open_input(const std::string& word) {
  if (const auto id = parse_number<ProcessId>(word); id && *id >= 0) {
    const bool only_a_file = access(word.c_str(), F_OK) == 0 && !ProcFiles().stat(*id, *id);
    if (!only_a_file) return Input{.name = "process " + word, .process = *id};
  }
  const std::string name = word == "-" ? "standard input" : word;
  auto file = word == "-" ? open_standard_input(name) : open_file(word);
  if (!file) return tl::unexpected(file.error());
  return kind_of(*file, name).map([&](Input::Kind kind) {
    return Input{.kind = kind, .name = name, .file = *std::move(file)};
  });
}

}  // namespace unknot
