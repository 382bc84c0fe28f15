// A minidump, which is what lldb's `process save-core` writes on Linux.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "core/base/scan.h"
#include "core/base/unicode.h"
#include "core/python/limits.h"
#include "core/target/debugger_facts.h"
#include "system/proc_files.h"
#include "unwind/core_file/core_contents.h"
#include "unwind/limits.h"
#include "unwind/maps_text.h"

namespace unknot {
namespace {

enum StreamType : uint32_t {
  thread_list = 3,
  module_list = 4,
  memory_list = 5,
  exception = 6,
  system_info = 7,
  large_memory_list = 9,
  process_info = 15,
  linux_status = 0x47670004,
  linux_command = 0x47670006,
  linux_auxiliary_vector = 0x47670008,
  linux_maps = 0x47670009,
};

#pragma pack(push, 4)
struct Place {
  uint32_t size, offset;
};

struct Stream {
  uint32_t type;
  Place place;
};

struct MemoryEntry {
  uint64_t start;
  Place place;
};

struct ThreadEntry {
  uint32_t tid, scheduling[3];
  uint64_t environment;
  MemoryEntry stack;
  Place context;
};

struct ModuleEntry {
  uint64_t base;
  uint32_t size, checksum, time, name, version[13];
  Place identity, miscellany;
  uint64_t reserved[2];
};

struct ExceptionEntry {
  uint32_t tid, padding, signal, flags;
  uint64_t nested, address;
  uint32_t parameter_count, more_padding;
  char description[120];  // Newer releases of lldb keep their own words in the parameters.
};
#pragma pack(pop)

class MinidumpReader {
 public:
  explicit MinidumpReader(FileBytes& file) : file_(file) {}

  Result<CoreContents> read(const std::string& path) && {
    const auto directory = file_.read<Place>(Address(8)).value_or(Place{});
    for (const Stream& stream : array_at<Stream>(directory.offset, directory.size, 2 * limits::threads)) {
      need(stream.place.offset, stream.place.size);
      // Each thread that has a signal has a stream for it, and there is one of every other kind.
      if (stream.type == exception) add_signal(stream.place);
      streams_.emplace(stream.type, stream.place);
    }
    const auto system = file_.read<std::array<uint32_t, 6>>(Address(streams_[system_info].offset));
    if (!system || streams_[system_info].size == 0) {
      // lldb writes the directory last.
      return fail(fmt::format("{} is cut short or damaged: its directory is lost", path),
                  std::string(size_remedy));
    }
    constexpr uint32_t linux_platform = 0x8201;
    constexpr uint16_t amd64 = 9, arm64 = 12, breakpads_arm64 = 0x8003;
    const auto machine = static_cast<uint16_t>(system->front());
    if (system->back() != linux_platform) return foreign_core(path, "another system");
    if (machine != amd64 && machine != arm64 && machine != breakpads_arm64)
      return foreign_core(path, "another processor");
    core_.processor = machine == amd64 ? &x86_64_processor() : &aarch64_processor();
    read_process();
    read_memory();
    read_threads();
    read_modules();
    core_.files = parse_maps(bytes_at(streams_[linux_maps]));
    return std::move(core_);
  }

 private:
  void need(uint64_t offset, uint64_t size) { core_.full_size = std::max(core_.full_size, offset + size); }

  template <class T>
  std::vector<T> array_at(uint64_t offset, uint64_t count, size_t limit) {
    std::vector<T> items(std::min({count, uint64_t{limit}, file_.size() / sizeof(T)}));
    items.resize(file_.read_some(Address(offset), std::as_writable_bytes(std::span(items))) / sizeof(T));
    if (items.size() != count) core_.complete = false;
    return items;
  }

  // A count, perhaps padding, and the entries.
  template <class T>
  std::vector<T> list_in(StreamType type, size_t limit) {
    const Place place = streams_[type];
    const uint64_t count = place.size != 0 ? file_.read<uint32_t>(Address(place.offset)).value_or(0) : 0;
    return array_at<T>(uint64_t{place.offset} + (place.size == 8 + count * sizeof(T) ? 8 : 4), count, limit);
  }

  std::string bytes_at(Place place, size_t limit = limits::core_note_bytes) {
    const auto bytes = array_at<char>(place.offset, std::min<uint64_t>(place.size, limit), limit);
    return {bytes.begin(), bytes.end()};
  }

  std::string text_at(uint32_t offset) {
    const auto units = array_at<char16_t>(
        uint64_t{offset} + 4, file_.read<uint32_t>(Address(offset)).value_or(0) / 2, limits::name_length);
    std::string text;
    append_utf16(text, {units.begin(), units.end()});
    return text;
  }

  void read_process() {
    if (streams_[process_info].size != 0)
      core_.pid = file_.read<int32_t>(Address(streams_[process_info].offset) + 8);
    core_.auxiliary_vector = bytes_at(streams_[linux_auxiliary_vector]);
    core_.command = bytes_at(streams_[linux_command], limits::name_length);
    std::ranges::replace(core_.command, '\0', ' ');
    core_.command.erase(core_.command.find_last_not_of(' ') + 1);
    const std::string status = bytes_at(streams_[linux_status]);
    core_.name = between(status, "Name:\t", "\n");
    if (!core_.pid) core_.pid = parse_number<ProcessId>(status_field(status, "Pid"));
    const auto uid = number_after<uint32_t>(status, "\nUid:"), gid = number_after<uint32_t>(status, "\nGid:");
    if (uid && gid) core_.user = User{*uid, *gid};
  }

  // lldb's record has the pc where the fault's address belongs, and no code.
  void add_signal(Place place) {
    const auto entry = file_.read<ExceptionEntry>(Address(place.offset));
    if (!entry || core_.signal || entry->signal == SIGTRAP) return;
    constexpr uint32_t described_by_lldb = 0x4C4C4442;
    const std::string_view words(entry->description, sizeof entry->description);
    if (entry->flags == described_by_lldb && !describes_signal(words)) return;
    const auto fault = fault_in_description(words);
    core_.signal = fatal_signal(static_cast<int>(entry->signal), entry->tid,
                                fault ? std::optional(fault->code) : std::nullopt,
                                fault ? fault->fault_address.value() : 0);
  }

  void add_memory(uint64_t start, uint64_t offset, uint64_t size) {
    need(offset, size);
    core_.segments.push_back(
        {.range = {Address(start), Address(start + size)}, .offset = offset, .size = size, .writable = true});
  }

  void read_memory() {
    for (const MemoryEntry& entry : list_in<MemoryEntry>(memory_list, limits::mappings))
      add_memory(entry.start, entry.place.offset, entry.place.size);
    // A count and the offset of the first range's bytes, then each range's start and size.
    using Pair = std::array<uint64_t, 2>;
    const Place large = streams_[large_memory_list];
    auto [count, offset] =
        large.size != 0 ? file_.read<Pair>(Address(large.offset)).value_or(Pair{}) : Pair{};
    for (const auto& [start, size] : array_at<Pair>(large.offset + sizeof(Pair), count, limits::mappings)) {
      add_memory(start, offset, size);
      offset += size;
    }
  }

  void read_threads() {
    for (const ThreadEntry& entry : list_in<ThreadEntry>(thread_list, limits::threads)) {
      core_.threads.push_back(
          {.tid = entry.tid, .context = bytes_at(entry.context, limits::minidump_context_bytes)});
      // The list of memory has the stacks too, but it comes last, and so is the first to be cut off.
      if (entry.stack.place.offset != 0)
        add_memory(entry.stack.start, entry.stack.place.offset, entry.stack.place.size);
    }
  }

  void read_modules() {
    constexpr std::string_view build_id_mark = "LEpB";
    for (const ModuleEntry& entry : list_in<ModuleEntry>(module_list, limits::minidump_modules)) {
      const std::string identity = bytes_at(entry.identity, limits::minidump_identity_bytes);
      // For a file without a build-id, lldb gives a checksum of 4 bytes.
      const bool has_build_id =
          identity.starts_with(build_id_mark) && identity.size() > build_id_mark.size() + 4;
      core_.modules.push_back({.path = text_at(entry.name),
                               .range = {Address(entry.base), Address(entry.base + entry.size)},
                               .build_id = has_build_id ? identity.substr(build_id_mark.size()) : ""});
    }
  }

  FileBytes& file_;
  std::map<uint32_t, Place> streams_;
  CoreContents core_{.is_minidump = true};
};

}  // namespace

Result<CoreContents> read_minidump(FileBytes& file, const std::string& path) {
  return MinidumpReader(file).read(path);
}

}  // namespace unknot
