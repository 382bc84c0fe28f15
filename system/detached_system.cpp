#include "system/detached_system.h"

#include <elf.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "system/proc_files.h"

namespace unknot {
namespace {

template <class T>
T read_or_zero(const Descriptor& file, uint64_t offset) {
  T value{};
  file.read_at(offset, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

}  // namespace

std::optional<uint32_t> uid_by_systemd(const Descriptor& core) {
  std::array<char, 16> digits{};
  const ssize_t size = fgetxattr(core.number(), "user.coredump.uid", digits.data(), digits.size());
  return size > 0 ? parse_number<uint32_t>({digits.data(), static_cast<size_t>(size)}) : std::nullopt;
}

// The kernel and gdb put the notes in the first segment, and this one among the first few.
std::optional<User> user_in_core(const Descriptor& core) {
  constexpr uint64_t pr_uid = 16;
  constexpr int first_few = 8;
  const auto header = read_or_zero<Elf64_Ehdr>(core, 0);
  const auto notes = read_or_zero<Elf64_Phdr>(core, header.e_phoff);
  if (header.e_type != ET_CORE || header.e_ident[EI_CLASS] != ELFCLASS64 || notes.p_type != PT_NOTE)
    return std::nullopt;
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  uint64_t offset = notes.p_offset;
  for (int count = 0; count < first_few; ++count) {
    const auto note = read_or_zero<Elf64_Nhdr>(core, offset);
    const uint64_t content = offset + sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_PRPSINFO) return read_or_zero<User>(core, content + pr_uid);
    offset = content + padded(note.n_descsz);
  }
  return std::nullopt;
}

DetachedSystem::DetachedSystem(const Descriptor& core, std::optional<User> user, const std::string& root)
    : files_{Folders::of(root.empty() ? "/" : root, root.empty() ? "." : root)} {
  admit(core, user ? user : user_in_core(core));
}

DetachedSystem::DetachedSystem(const std::string& core_path)
    : DetachedSystem(open_regular_file(core_path), std::nullopt) {}

void DetachedSystem::admit(const Descriptor& core, std::optional<User> user) {
  files_.readers.push_back(user             ? Credentials::of_user(user->uid, user->gid)
                           : geteuid() == 0 ? Credentials::of_nobody()
                                            : Credentials::of_user(geteuid()));
  struct stat status{};
  if (!core || fstat(core.number(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  written_ = static_cast<double>(status.st_mtim.tv_sec) + static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
  files_.readers.push_back(Credentials::of_user(status.st_uid));
  if (const auto uid = uid_by_systemd(core)) files_.readers.push_back(Credentials::of_user(*uid));
}

// Nothing tells when the process started, so no file is known to be older.
FileAge DetachedSystem::file_age(std::optional<ProcessId> /*process*/, std::string_view path) {
  const auto modified = files_.modified(path);
  if (!modified) return FileAge::unknown;
  return written_ && modified > written_ ? FileAge::newer : FileAge::touched;
}

}  // namespace unknot
