// An ELF core's headers and notes, as the kernel, gdb and qemu write them.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "core/python/limits.h"
#include "unwind/core_file/core_contents.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

// These notes are the same on every 64-bit Linux. The registers follow the first.
struct ThreadStatus {
  int32_t signal_info[3];
  int16_t signal;
  uint64_t signal_sets[2];
  int32_t tid, parent, group, session;
  uint64_t times[8];
};

struct ProcessInfo {
  char state[4];
  uint64_t flags;
  uint32_t uid, gid;
  int32_t pid, parent, group, session;
  char name[16];
  char command[80];
};

struct SignalInfo {
  int32_t number, error, code;
  uint64_t detail;
};

std::string up_to_zero(std::span<const char> field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

// A count, a page size, that many ranges with their offsets in pages, and then as many paths.
std::vector<Mapping> parse_files(std::string_view note) {
  const auto word = [&](size_t index) {
    uint64_t value = 0;
    std::memcpy(&value, &note[8 * index], sizeof value);
    return value;
  };
  if (note.size() < 16 || word(0) > std::min((note.size() - 16) / 24, limits::mappings)) return {};
  std::vector<Mapping> files;
  std::string_view paths = note.substr(16 + 24 * word(0));
  for (size_t index = 0; index < word(0); ++index) {
    const size_t end = paths.find('\0');
    if (end == std::string_view::npos) break;
    const AddressRange range{Address(word(2 + 3 * index)), Address(word(3 + 3 * index))};
    if (range.begin < range.end) {
      files.push_back({.range = range,
                       .offset = word(4 + 3 * index) * word(1),
                       .path = std::string(paths.substr(0, end))});
    }
    paths.remove_prefix(end + 1);
  }
  return files;
}

class NoteReader {
 public:
  NoteReader(FileBytes& file, CoreContents& core) : file_(file), core_(core) {}

  void add(const Note& note) {
    by_gdb_ = by_gdb_ || note.owner == "GDB";
    if (note.owner == "LINUX" && !core_.threads.empty()) add_registers(note, core_.threads.back().registers);
    if (note.owner != "CORE") return;
    switch (note.type) {
      case NT_PRSTATUS: add_thread(note); break;
      case NT_PRPSINFO: add_process(note); break;
      case NT_AUXV: core_.auxiliary_vector = bytes_of(note); break;
      case NT_FILE: core_.files = parse_files(bytes_of(note)); break;
      case NT_SIGINFO:
        if (core_.threads.size() == 1) details_ = content_of<SignalInfo>(note);
        break;
      default: break;
    }
  }

  std::optional<Signal> signal() const {
    const int number = signal_number_ == 0 && details_ ? details_->number : signal_number_;
    const bool is_breakpoint = by_gdb_ && number == SIGTRAP;
    if (core_.threads.empty() || is_breakpoint) return std::nullopt;
    const ThreadId thread = core_.threads.front().tid;
    return details_ && details_->number == number
               ? fatal_signal(number, thread, details_->code, details_->detail)
               : fatal_signal(number, thread, std::nullopt, 0);
  }

 private:
  template <class T>
  std::optional<T> content_of(const Note& note) {
    return note.size >= sizeof(T) ? file_.read<T>(note.content) : std::nullopt;
  }

  std::string bytes_of(const Note& note) {
    auto bytes = note.size <= std::min(limits::core_note_bytes, file_.size())
                     ? file_.read_bytes(note.content, note.size)
                     : std::nullopt;
    if (!bytes) core_.complete = false;
    return std::move(bytes).value_or("");
  }

  void add_thread(const Note& note) {
    const auto status = content_of<ThreadStatus>(note);
    if (!status || core_.threads.size() == limits::threads) return;
    CoreThread thread{.tid = status->tid};
    const auto words = std::span(thread.registers.general).first(core_.processor->general_words);
    if (note.size < sizeof *status + words.size_bytes() ||
        !file_.read_exactly(note.content + sizeof *status, std::as_writable_bytes(words))) {
      return;
    }
    // The thread that got the signal comes first.
    if (core_.threads.empty()) signal_number_ = status->signal;
    core_.threads.push_back(std::move(thread));
  }

  void add_registers(const Note& note, RegisterSet& registers) {
    using Masks = std::array<uint64_t, 2>;  // For data, and for code.
    if (note.type == NT_ARM_TLS) registers.thread_register = content_of<uint64_t>(note).value_or(0);
    if (note.type == NT_ARM_PAC_MASK) registers.signature_bits = content_of<Masks>(note).value_or(Masks{})[1];
  }

  void add_process(const Note& note) {
    const auto process = content_of<ProcessInfo>(note);
    if (!process) return;
    constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC
    core_.pid = process->pid;
    core_.user = User{process->uid, process->gid};
    core_.forked = (process->flags & forked_without_exec) != 0;
    core_.name = up_to_zero(process->name);
    core_.command = up_to_zero(process->command);
    core_.command.erase(core_.command.find_last_not_of(' ') + 1);
  }

  FileBytes& file_;
  CoreContents& core_;
  int signal_number_ = 0;
  std::optional<SignalInfo> details_;
  bool by_gdb_ = false;
};

std::string kind_of_process(const Elf64_Ehdr& header) {
  if (header.e_ident[EI_DATA] == ELFDATA2MSB) return "a big-endian process";
  if (header.e_ident[EI_CLASS] == ELFCLASS32) return "a 32-bit process";
  switch (header.e_machine) {
    case EM_PPC64: return "a POWER process";
    case EM_RISCV: return "a RISC-V process";
    default: return fmt::format("a process for ELF machine {}", header.e_machine);
  }
}

Result<const Processor*> processor_for(const Elf64_Ehdr& header, const std::string& path) {
  const bool big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
  if (header.e_type != (big_endian ? ET_CORE << 8 : ET_CORE)) {
    return fail_as(ErrorKind::unrelated_input, fmt::format("{} is a program or library, not a core", path),
                   "Give the core alone, or the id of a running process.");
  }
  const Processor* processor = processor_of_elf(header.e_machine);
  if (processor == nullptr || big_endian || header.e_ident[EI_CLASS] == ELFCLASS32)
    return foreign_core(path, kind_of_process(header));
  return processor;
}

}  // namespace

Result<CoreContents> read_elf_core(FileBytes& file, const std::string& path) {
  const auto header = file.read<Elf64_Ehdr>(Address());  // Its first fields are the same for 32 bits.
  const auto processor = header ? processor_for(*header, path) : nullptr;
  if (!processor) return tl::unexpected(processor.error());
  const auto headers = read_elf_headers(file, Address());
  if (!headers) {
    return fail(
        fmt::format("{} is cut short or damaged: its headers do not fit in its {} bytes", path, file.size()),
        std::string(size_remedy));
  }
  CoreContents core{.processor = *processor};
  NoteReader notes(file, core);
  for (const Elf64_Phdr& segment : headers->segments) {
    if (segment.p_filesz != 0) core.full_size = std::max(core.full_size, segment.p_offset + segment.p_filesz);
    if (segment.p_type == PT_LOAD) {
      core.segments.push_back(
          {.range = {Address(segment.p_vaddr), Address(segment.p_vaddr + segment.p_memsz)},
           .offset = segment.p_offset,
           .size = std::min(segment.p_filesz, segment.p_memsz),
           .executable = (segment.p_flags & PF_X) != 0,
           .writable = (segment.p_flags & PF_W) != 0});
    } else if (segment.p_type == PT_NOTE && core.complete) {
      const auto add = [&](const Note& note) { notes.add(note); };
      if (!for_each_note(file, Address(segment.p_offset), segment, add)) core.complete = false;
    }
  }
  core.signal = notes.signal();
  return core;
}

}  // namespace unknot
