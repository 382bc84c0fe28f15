// What a Linux core records and lldb does not pass on: system calls and a signal's details.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/target/debugger_facts.h"
#include "core/target/processor/processor.h"

namespace unknot {

struct CoreNotes {
  struct Thread {
    RegisterSet registers;
    std::optional<SignalDetails> signal;
  };

  const Processor* processor = nullptr;
  std::string command;
  std::unordered_map<ThreadId, Thread> threads;
};

// Empty for any other kind of core. A damaged one gives what comes before the damage.
CoreNotes read_core_notes(const std::string& path);

}  // namespace unknot
