// What a core holds, whichever format it has: its threads, its signal, and where its memory lies.
#pragma once

#include <map>
#include <vector>

#include "core/target/processor/processor.h"
#include "system/descriptor.h"
#include "unwind/address_space.h"

namespace unknot {

struct CoreThread {
  ThreadId tid = 0;
  RegisterSet registers;
  std::string context;  // A minidump has this instead.
};

struct DumpedSegment {
  AddressRange range;
  uint64_t offset = 0;
  uint64_t size = 0;  // How much of the range was written into the core.
  bool executable = false;
  bool writable = false;
};

// A module that is known from a list, and not from its mappings.
struct ListedModule {
  std::string path;
  AddressRange range;    // It holds the code.
  std::string build_id;  // As bytes, if the list has it.
};

struct CoreContents {
  const Processor* processor = nullptr;
  bool is_minidump = false;
  bool complete = true;    // Whether all that describes the process could be read.
  uint64_t full_size = 0;  // What the file's size should be, at least.
  std::optional<ProcessId> pid;
  std::optional<User> user;
  bool forked = false;
  std::string name;
  std::string command;  // An ELF core has its first 80 bytes.
  std::optional<Signal> signal;
  std::vector<CoreThread> threads;
  std::vector<DumpedSegment> segments;
  std::vector<Mapping> files;
  std::vector<ListedModule> modules;
  std::string auxiliary_vector;
};

// A file as a Memory, whose addresses are offsets.
class FileBytes final : public Memory {
 public:
  explicit FileBytes(const Descriptor& file) : file_(file), size_(file.size()) {}

  uint64_t size() const { return size_; }
  size_t read_some(Address offset, std::span<std::byte> buffer) override {
    return offset.value() < size_ ? file_.read_at(offset.value(), buffer) : 0;
  }

 private:
  const Descriptor& file_;
  uint64_t size_;
};

inline constexpr std::string_view minidump_magic = "MDMP\x93\xa7";
inline constexpr std::string_view size_remedy =
    "Check `ulimit -c`, the free space where it was written, and that it was copied whole.";

// `path` is for messages. A damaged file gives what it still has.
Result<CoreContents> read_elf_core(FileBytes& file, const std::string& path);
Result<CoreContents> read_minidump(FileBytes& file, const std::string& path);

// Nothing unless it is one that makes the kernel dump a core. `code` is Linux's si_code, and `detail` the
// sender or the fault's address.
std::optional<Signal> fatal_signal(int number, ThreadId thread, std::optional<int> code, uint64_t detail);

// For a core of a processor that is not among ours.
tl::unexpected<Error> foreign_core(const std::string& path, std::string_view kind);

}  // namespace unknot
