// Work that other threads need the tracer's thread to do, since only that one may use ptrace.
#pragma once

#include <sys/eventfd.h>

#include <functional>
#include <future>
#include <mutex>
#include <vector>

#include "system/descriptor.h"

namespace unknot {

class Errands {
 public:
  // Readable while there are errands.
  int descriptor() const { return bell_.number(); }

  // Waits until it is done. Not for the tracer's own thread.
  void have_done(std::function<void()> work) {
    std::packaged_task<void()> errand(std::move(work));
    auto done = errand.get_future();
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(errand));
    }
    eventfd_write(bell_.number(), 1);
    done.get();
  }

  void do_all() {
    eventfd_t rings = 0;
    eventfd_read(bell_.number(), &rings);
    std::vector<std::packaged_task<void()>> errands;
    {
      const std::lock_guard lock(mutex_);
      errands.swap(waiting_);
    }
    for (auto& errand : errands) errand();
  }

 private:
  Descriptor bell_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::mutex mutex_;
  std::vector<std::packaged_task<void()>> waiting_;
};

}  // namespace unknot
