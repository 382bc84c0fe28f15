// Tells a signal that was sent to the whole process group from one for unknot alone.
//
// The kernel does not say which it was. So a small process sits in the group with every signal blocked, and
// is asked whether it has the same one pending.
#pragma once

#include "core/base/address.h"
#include "system/descriptor.h"

namespace unknot {

class SignalWitness {
 public:
  // This program must have every signal blocked, and no other thread yet.
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  ProcessId pid() const { return pid_; }
  // It says yes once for each signal.
  bool also_got(int signal, ProcessId sender);

 private:
  Descriptor line_;
  pid_t pid_ = -1;
};

}  // namespace unknot
