#include "unwind/core_file/core_notes.h"

#include <sys/procfs.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>

#include "core/base/limits.h"

namespace unknot {
namespace {

struct CoreSignal {
  int number;
  std::string_view name;
  bool has_fault_address;
};

// Those that make the kernel dump a core. Any other is from the debugger that wrote it.
constexpr std::array<CoreSignal, 10> core_signals{{{SIGQUIT, "SIGQUIT", false},
                                                   {SIGILL, "SIGILL", true},
                                                   {SIGTRAP, "SIGTRAP", false},
                                                   {SIGABRT, "SIGABRT", false},
                                                   {SIGBUS, "SIGBUS", true},
                                                   {SIGFPE, "SIGFPE", true},
                                                   {SIGSEGV, "SIGSEGV", true},
                                                   {SIGXCPU, "SIGXCPU", false},
                                                   {SIGXFSZ, "SIGXFSZ", false},
                                                   {SIGSYS, "SIGSYS", false}}};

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
  explicit NoteReader(ElfFile& core) : core_(core) {}

  void add(const Note& note) {
    by_gdb_ = by_gdb_ || note.owner == "GDB";
    if (note.owner != "CORE") return;
    switch (note.type) {
      case NT_PRSTATUS: add_thread(note); break;
      case NT_PRPSINFO: add_process(note); break;
      case NT_AUXV: notes_.auxiliary_vector = bytes_of(note); break;
      case NT_FILE: notes_.files = parse_files(bytes_of(note)); break;
      case NT_SIGINFO:
        if (notes_.threads.size() == 1) details_ = content_of<siginfo_t>(note);
        break;
      default: break;
    }
  }

  CoreNotes finish(bool complete) && {
    notes_.complete = complete && notes_.complete;
    notes_.signal = signal();
    return std::move(notes_);
  }

 private:
  template <class T>
  std::optional<T> content_of(const Note& note) {
    return note.size >= sizeof(T) ? core_.read<T>(note.content) : std::nullopt;
  }

  std::string bytes_of(const Note& note) {
    auto bytes = note.size <= std::min(limits::core_note_bytes, core_.size())
                     ? core_.read_bytes(note.content, note.size)
                     : std::nullopt;
    if (!bytes) notes_.complete = false;
    return std::move(bytes).value_or("");
  }

  void add_thread(const Note& note) {
    const auto status = content_of<elf_prstatus>(note);
    if (!status || notes_.threads.size() == limits::threads) return;
    // The thread that got the signal comes first.
    if (notes_.threads.empty()) signal_number_ = status->pr_cursig;
    CoreThread& thread = notes_.threads.emplace_back(CoreThread{status->pr_pid});
    std::ranges::copy(status->pr_reg, thread.registers.general.begin());
  }

  void add_process(const Note& note) {
    const auto process = content_of<elf_prpsinfo>(note);
    if (!process) return;
    constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC
    notes_.pid = process->pr_pid;
    notes_.forked = (process->pr_flag & forked_without_exec) != 0;
    notes_.user = User{process->pr_uid, process->pr_gid};
    notes_.name = up_to_zero(process->pr_fname);
    notes_.command = up_to_zero(process->pr_psargs);
    notes_.command.erase(notes_.command.find_last_not_of(' ') + 1);
  }

  std::optional<Signal> signal() const {
    const int number = signal_number_ == 0 && details_ ? details_->si_signo : signal_number_;
    const auto* known = std::ranges::find(core_signals, number, &CoreSignal::number);
    const bool is_breakpoint = by_gdb_ && number == SIGTRAP;
    if (known == core_signals.end() || is_breakpoint) return std::nullopt;
    Signal signal{.name = Text(known->name), .tid = notes_.threads.front().tid};
    if (!details_ || details_->si_signo != number) return signal;
    const int code = details_->si_code;
    signal.code = code;
    if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE) signal.sender = details_->si_pid;
    // With SI_KERNEL, as for a pointer outside the address space, the processor tells no address.
    if (code > 0 && code != SI_KERNEL && known->has_fault_address) {
      signal.fault_address = Address(reinterpret_cast<uintptr_t>(details_->si_addr));
    }
    return signal;
  }

  ElfFile& core_;
  CoreNotes notes_;
  int signal_number_ = 0;
  std::optional<siginfo_t> details_;
  bool by_gdb_ = false;
};

}  // namespace

CoreNotes read_core_notes(ElfFile& core) {
  NoteReader reader(core);
  bool complete = true;
  for (const Elf64_Phdr& segment : core.headers().segments) {
    if (segment.p_type != PT_NOTE || !complete) continue;
    complete =
        for_each_note(core, Address(segment.p_offset), segment, [&](const Note& note) { reader.add(note); });
  }
  return std::move(reader).finish(complete);
}

}  // namespace unknot
