// The offsets are those of the ELF format and of Linux's ABI: macOS has no headers for them.
#include "lldb_plugin/core_notes.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/target/limits.h"

namespace unknot {

namespace {

constexpr std::string_view elf64_little_endian = "\177ELF\2\1";
constexpr uint32_t segment_of_notes = 4;

constexpr uint32_t note_thread_status = 1;
constexpr uint32_t note_process_info = 3;
constexpr uint32_t note_thread_register = 0x401;  // NT_ARM_TLS
constexpr uint32_t note_signal_info = 0x53494749;

// Zero if `bytes` is too short.
template <class T>
T field(std::string_view bytes, size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string read_part(std::ifstream& file, uint64_t offset, size_t count) {
  std::string bytes(count, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(static_cast<size_t>(file.gcount()));
  return bytes;
}

std::string_view take_padded(std::string_view& bytes, size_t count) {
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(std::min((count + 3) / 4 * 4, bytes.size()));
  return front;
}

std::string command_in(std::string_view process_info) {
  constexpr size_t pr_psargs = 56;
  std::string command(process_info.substr(std::min(pr_psargs, process_info.size())));
  command.resize(std::strlen(command.c_str()));
  return command.substr(0, command.find_last_not_of(' ') + 1);
}

// A thread's notes follow its status.
void add_notes(CoreNotes& notes, std::string_view segment) {
  constexpr size_t pr_pid = 32, pr_reg = 112;
  constexpr size_t si_code = 8, si_addr = 16, si_pid = 16;
  const size_t register_bytes = notes.processor->general_words * sizeof(uint64_t);
  CoreNotes::Thread* thread = nullptr;
  while (!segment.empty()) {
    const std::string_view header = take_padded(segment, 12);
    const std::string_view owner = take_padded(segment, field<uint32_t>(header, 0));
    const std::string_view note = take_padded(segment, field<uint32_t>(header, 4));
    const auto type = field<uint32_t>(header, 8);
    if (owner.starts_with("LINUX") && type == note_thread_register && thread != nullptr)
      thread->registers.thread_register = field<uint64_t>(note, 0);
    if (!owner.starts_with("CORE") || note.size() != field<uint32_t>(header, 4)) continue;
    if (type == note_thread_status && note.size() >= pr_reg + register_bytes) {
      thread = &notes.threads[field<int32_t>(note, pr_pid)];
      std::memcpy(thread->registers.general.data(), &note[pr_reg], register_bytes);
    } else if (type == note_signal_info && thread != nullptr) {
      thread->signal = {field<int32_t>(note, si_code), field<Address>(note, si_addr),
                        field<int32_t>(note, si_pid)};
    } else if (type == note_process_info) {
      notes.command = command_in(note);
    }
  }
}

}  // namespace

CoreNotes read_core_notes(const std::string& path) {
  constexpr size_t header_size = 64, e_machine = 18, e_phoff = 32, e_phnum = 56;
  constexpr size_t entry_size = 56, p_offset = 8, p_filesz = 32;
  CoreNotes notes;
  std::ifstream file(path, std::ios::binary);
  const std::string header = read_part(file, 0, header_size);
  if (header.starts_with(elf64_little_endian))
    notes.processor = processor_of_elf(field<uint16_t>(header, e_machine));
  if (notes.processor == nullptr) return notes;
  const std::string table =
      read_part(file, field<uint64_t>(header, e_phoff), field<uint16_t>(header, e_phnum) * entry_size);
  for (size_t entry = 0; entry < table.size(); entry += entry_size) {
    if (field<uint32_t>(table, entry) != segment_of_notes) continue;
    const auto size = std::min<uint64_t>(field<uint64_t>(table, entry + p_filesz), limits::core_notes_bytes);
    add_notes(notes, read_part(file, field<uint64_t>(table, entry + p_offset), size));
    break;
  }
  return notes;
}

}  // namespace unknot
