// The signals that end or suspend a recording. They wait until it is safe, since a thread may be stopped.
#pragma once

#include <csignal>

#include "cli/run/settings.h"
#include "system/descriptor.h"

namespace unknot {

// It must be made before any thread is started.
class Interruptions {
 public:
  enum class Event : uint8_t { none, end, suspension, input };

  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions();

  const sigset_t& inherited_mask() const { return inherited_; }
  bool has_had_ctrl_c() const { return has_had_ctrl_c_; }
  // `input` is a descriptor to wait for too.
  Event await(Moment deadline, int input = -1);

 private:
  sigset_t inherited_{};
  Descriptor signals_;
  bool has_had_ctrl_c_ = false;
};

}  // namespace unknot
