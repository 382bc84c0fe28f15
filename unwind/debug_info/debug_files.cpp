#include "unwind/debug_info/debug_files.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <lzma.h>

#include <cstring>
#include <filesystem>

#include "core/python/limits.h"
#include "unwind/debug_info/debuginfod.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

constexpr std::string_view system_folder = "/usr/lib/debug";

using Check = std::function<bool(ElfFile&)>;

Check has_build_id(const std::string& id) {
  return [id](ElfFile& file) { return file.build_id() == id; };
}

uint32_t checksum(ElfFile& file) {
  std::vector<std::byte> chunk(64 * limits::KiB);
  uint32_t sum = 0;
  Address offset;
  while (const size_t count = file.read_some(offset, chunk)) {
    sum = libdeflate_crc32(sum, chunk.data(), count);
    offset = offset + count;
  }
  return sum;
}

// Under the process's root, then under ours.
std::unique_ptr<ElfFile> open_first(const std::vector<std::string>& paths, const std::string& root,
                                    const Check& fits) {
  for (const std::string& path : paths) {
    for (const std::string& under : {root, std::string()}) {
      auto file = ElfFile::open(open_regular_file(path, under));
      if (file && fits(*file)) return file;
      if (under.empty()) break;
    }
  }
  return nullptr;
}

std::vector<std::string> in_debug_folders(const DebugSearch& search, std::string_view name) {
  std::vector<std::string> paths;
  paths.reserve(search.folders.size() + 1);
  for (const std::string& folder : search.folders) paths.push_back(fmt::format("{}/{}", folder, name));
  paths.push_back(fmt::format("{}/{}", system_folder, name));
  return paths;
}

std::vector<std::string> paths_by_build_id(const DebugSearch& search, const std::string& id) {
  if (id.empty()) return {};
  const std::string hex = to_hex(id);
  return in_debug_folders(search, fmt::format(".build-id/{}/{}.debug", hex.substr(0, 2), hex.substr(2)));
}

std::unique_ptr<ElfFile> find_by_link(ElfFile& file, const FileOrigin& origin, const DebugSearch& search) {
  // A name, padding, and the checksum of the named file.
  const auto link = file.section_content(".gnu_debuglink", limits::name_length);
  uint32_t sum = 0;
  if (!link || link->size() <= sizeof sum) return nullptr;
  std::memcpy(&sum, &(*link)[link->size() - sizeof sum], sizeof sum);
  const std::string name = link->substr(0, link->find('\0'));
  const std::string folder = std::filesystem::path(origin.path).parent_path();
  std::vector<std::string> paths = in_debug_folders(search, fmt::format("{}/{}", folder, name));
  paths.push_back(fmt::format("{}/.debug/{}", folder, name));
  for (const std::string& given : search.folders) paths.push_back(fmt::format("{}/{}", given, name));
  paths.push_back(fmt::format("{}/{}", folder, name));
  const Check has_checksum = [sum](ElfFile& found) { return checksum(found) == sum; };
  return open_first(paths, origin.root,
                    file.build_id().empty() ? has_checksum : has_build_id(file.build_id()));
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(ElfFile& file, const FileOrigin& origin, const DebugSearch& search) {
  auto found =
      open_first(paths_by_build_id(search, file.build_id()), origin.root, has_build_id(file.build_id()));
  return found ? std::move(found) : find_by_link(file, origin, search);
}

std::unique_ptr<ElfFile> find_common_debug_file(ElfFile& debug_file, const FileOrigin& origin,
                                                const DebugSearch& search) {
  // A path, a zero, and a build-id.
  const std::string link = debug_file.section_content(".gnu_debugaltlink", limits::name_length).value_or("");
  const size_t end = link.find('\0');
  if (end == std::string::npos) return nullptr;
  const std::string id = link.substr(end + 1);
  // Such a file has no program headers, so its build-id is only in a section.
  const Check fits = [&](ElfFile& file) {
    return file.section_content(".note.gnu.build-id", limits::name_length).value_or("").ends_with(id);
  };
  std::vector<std::string> paths = paths_by_build_id(search, id);
  const std::string name = link.substr(0, end);
  if (name.starts_with(system_folder)) {
    for (const std::string& given : search.folders)
      paths.push_back(given + name.substr(system_folder.size()));
  }
  paths.push_back(std::filesystem::path(debug_file.path()).parent_path() / name);
  paths.push_back(std::filesystem::path(origin.path).parent_path() / name);
  if (auto found = open_first(paths, origin.root, fits)) return found;
  auto downloaded = search.debuginfod ? ElfFile::open(download(Download::debug_info, id)) : nullptr;
  return downloaded && fits(*downloaded) ? std::move(downloaded) : nullptr;
}

std::unique_ptr<ElfFile> download_debug_file(const std::string& build_id) {
  auto file = ElfFile::open(download(Download::debug_info, build_id));
  return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> unpack_mini_debug_info(ElfFile& file) {
  const auto packed = file.section_content(".gnu_debugdata", limits::mini_debug_info_bytes);
  lzma_stream stream = LZMA_STREAM_INIT;
  if (!packed || lzma_stream_decoder(&stream, limits::mini_debug_info_bytes, 0) != LZMA_OK) return nullptr;
  stream.next_in = reinterpret_cast<const uint8_t*>(packed->data());
  stream.avail_in = packed->size();
  ScratchFile unpacked;
  std::vector<uint8_t> chunk(64 * limits::KiB);
  lzma_ret status = LZMA_OK;
  while (status == LZMA_OK && stream.total_out < limits::mini_debug_info_bytes) {
    const uint64_t offset = stream.total_out;
    stream.next_out = chunk.data();
    stream.avail_out = chunk.size();
    status = lzma_code(&stream, LZMA_FINISH);
    if (!unpacked.write_at(offset, std::as_bytes(std::span(chunk).first(stream.total_out - offset))))
      status = LZMA_MEM_ERROR;
  }
  lzma_end(&stream);
  return status == LZMA_STREAM_END ? std::move(unpacked).open_as_elf() : nullptr;
}

}  // namespace unknot
