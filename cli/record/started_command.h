// The COMMAND of `unknot record -- COMMAND`, which lives as long as the recording.
#pragma once

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/result.h"

namespace unknot {

class StartedCommand {
 public:
  // Without `shares_terminal`, its standard streams are /dev/null.
  static Result<std::unique_ptr<StartedCommand>> start(std::vector<std::string> words, const sigset_t& mask,
                                                       bool shares_terminal);

  explicit StartedCommand(ProcessId pid) : pid_(pid) {}
  StartedCommand(const StartedCommand&) = delete;
  StartedCommand& operator=(const StartedCommand&) = delete;
  ~StartedCommand() { end(); }

  bool has_ended() const;
  // They have come to us, and would stay as zombies.
  void collect_orphans() const;
  // If it still runs, sends SIGTERM to it and its descendants. Otherwise says how it failed, if it did.
  std::string end();

 private:
  ProcessId pid_;
};

}  // namespace unknot
