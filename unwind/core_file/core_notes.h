// What a core's notes say: the threads, the signal, and the files that were mapped.
#pragma once

#include <vector>

#include "core/target/target.h"
#include "unwind/address_space.h"
#include "unwind/architecture.h"

namespace unknot {

struct CoreThread {
  ThreadId tid = 0;
  RegisterSet registers;
};

struct CoreNotes {
  bool complete = true;
  std::optional<ProcessId> pid;
  bool forked = false;
  std::optional<User> user;
  std::string name;
  std::string command;  // Its first 80 bytes.
  std::optional<Signal> signal;
  std::vector<CoreThread> threads;
  std::vector<Mapping> files;
  std::string auxiliary_vector;
};

CoreNotes read_core_notes(ElfFile& core);

}  // namespace unknot
