// What the bytecode of a Python loop does, with its calls resolved to the objects in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/text.h"

namespace unknot {

struct ResolvedCall {
  Text function;  // Its module and qualified name, whatever the caller calls it: "time.sleep".
  // For a Python function that does nothing but compute and call: all the functions that it ends up in.
  std::optional<std::vector<Text>> callees;

  bool operator==(const ResolvedCall&) const = default;
};

enum class OutputKind : uint8_t { unknown, pipe, socket, file };

// Where printed or logged text goes.
struct TextOutput {
  int descriptor = 0;
  OutputKind kind = OutputKind::unknown;
  Text name;  // As a wait on it has it.

  bool operator==(const TextOutput&) const = default;
};

// All that a piece of code does, besides computing with built-in values and assigning them.
struct CodeActions {
  std::vector<ResolvedCall> calls;
  std::vector<TextOutput> outputs;

  bool operator==(const CodeActions&) const = default;
};

enum class VariableUpdate : uint8_t {
  replaced,     // Its new value does not depend on the old one.
  counted,      // It depends on the old one and on constants alone.
  accumulated,  // It depends on the old one and on more.
};

// One that the loop assigns.
struct LoopVariable {
  Text name;  // "tries", "self.step"
  VariableUpdate update = VariableUpdate::replaced;
  bool tested = false;           // A branch of the loop depends on it.
  std::optional<int64_t> value;  // Of a global or an attribute that is an int.

  bool operator==(const LoopVariable&) const = default;
};

// The innermost loop around the frames that are at this place.
struct PythonLoop {
  Text file;
  Text function;
  int line = 0;
  bool has_exit = false;
  std::vector<LoopVariable> variables;
  std::optional<CodeActions> actions;  // Missing if they are not all known.

  bool operator==(const PythonLoop&) const = default;
};

}  // namespace unknot
