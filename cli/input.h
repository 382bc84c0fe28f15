// Telling what a TARGET is, by its content.
#pragma once

#include <string>

#include "core/base/address.h"
#include "core/base/result.h"
#include "system/descriptor.h"

namespace unknot {

struct Input {
  enum class Kind : uint8_t { process, core, saved_report, text, flight_recorder, archive };

  Kind kind = Kind::process;
  std::string name;  // For messages.
  ProcessId process = 0;
  Descriptor file;  // A plain one: what is compressed or comes through a pipe is copied first.
  bool is_copy = false;
  bool is_standard_input = false;
  std::string warning;  // If it could not be unpacked whole.
};

// The first offset from `offset` on that is in no hole. A sparse log has no text in those, but may have
// gigabytes of them.
uint64_t after_hole(const Descriptor& file, uint64_t offset);

// `word` is a process id, a path, or "-".
Result<Input> open_input(const std::string& word);
// For a file that is open already, under this name.
Result<Input> identified(Input input);

}  // namespace unknot
