// The System of a core or a remote process: no kernel to ask, and our own files under its user's rights.
#pragma once

#include "core/target/target.h"
#include "system/target_files.h"

namespace unknot {

// Whom an ELF core's notes name.
std::optional<User> user_in_core(const Descriptor& core);

// The notes have the id within the process's user namespace, where anybody can be root. systemd-coredump
// records the real one with the file.
std::optional<uint32_t> uid_by_systemd(const Descriptor& core);

class DetachedSystem final : public System {
 public:
  // `core` is the file as the user gave it, if there is one, and `user` whom its notes name. Whoever owns a
  // core can have written anything into it, so a source file must be readable for both.
  explicit DetachedSystem(const Descriptor& core = {}, std::optional<User> user = std::nullopt,
                          const std::string& root = {});
  // For a core that a debugger has open.
  explicit DetachedSystem(const std::string& core_path);

  std::optional<std::string> read_file(std::optional<ProcessId> /*process*/, std::string_view path,
                                       size_t limit) override {
    return files_.read(path, limit);
  }
  FileAge file_age(std::optional<ProcessId> process, std::string_view path) override;

 private:
  void admit(const Descriptor& core, std::optional<User> user);

  TargetFiles files_;
  std::optional<double> written_;
};

}  // namespace unknot
