// What a frame's calls of acquire() and release() say about a lock that records no owner.
#pragma once

#include <vector>

#include "core/python/bytecode/bytecode.h"
#include "core/python/bytecode/scope.h"
#include "core/python/references.h"

namespace unknot::limits {
inline constexpr size_t lock_calls = 64;  // Of acquire and release, in one function.
}  // namespace unknot::limits

namespace unknot::python {

struct OpenAcquisition {
  Address lock;  // For a Condition, the lock inside it.
  int line = 0;
};

// It serves threads and suspended coroutines alike. Valid for one stop of the target.
class LockCalls {
 public:
  LockCalls(Types& types, Locals& locals);

  // The locks whose blocking acquire() has returned on every path to the current instruction, with no release
  // since and one still to come. A function that pairs the two uses a mutex; one that awaits a signal does
  // not.
  std::vector<OpenAcquisition> open_in(const PythonFrame& frame);
  // Whether some path to the current instruction releases the lock, and does not acquire it again.
  bool may_have_released(Address lock, const PythonFrame& frame);
  // Whether some path from the current instruction releases the lock, without acquiring it first.
  bool may_release(Address lock, const PythonFrame& frame);
  // Whether some path to the current instruction calls its acquire(), be it with a timeout, and no release().
  bool may_have_acquired(Address lock, const PythonFrame& frame);
  // The locks for which one of these three can be true. Nothing if it can be for any.
  std::optional<std::vector<Address>> locks_handled_by(const PythonFrame& frame);
  // Whether the current instruction enters a `with`.
  bool enters_with(const PythonFrame& frame);

  // The lock inside a Condition, or else `object` itself.
  Address lock_behind(Address object);

 private:
  struct Use {
    size_t instruction = 0;  // That completes an acquire, or looks `release` up, be it to pass it on.
    TermId receiver = unknown_term;
    bool may_be_rebound = false;  // A part of the receiver may be assigned after it.
  };
  struct Uses {
    const Bytecode* bytecode = nullptr;  // Null if the function cannot be analysed.
    std::vector<Use> acquires;           // Those that cannot fail.
    std::vector<Use> attempts;           // All calls of acquire().
    std::vector<Use> releases;
  };

  static bool is_in_doubt(const Uses& uses, const Use& release, Address released);
  const Uses& uses_in(const Code& code);
  Address lock_of(const Uses& uses, const Use& use, const Scope& scope);
  std::vector<size_t> acquires_of(Address lock, const Uses& uses, const Scope& scope);
  std::vector<size_t> possible_releases(Address lock, const Uses& uses, const Scope& scope,
                                        const PythonFrame& frame);
  std::optional<size_t> current_instruction(const PythonFrame& frame);

  const Objects& objects_;
  BytecodeReader bytecode_;
  TermResolver resolver_;
  References references_;
  const Text acquire_{"acquire"};
  const Text release_{"release"};
  std::unordered_map<Address, Uses> uses_;  // By code object.
};

}  // namespace unknot::python
