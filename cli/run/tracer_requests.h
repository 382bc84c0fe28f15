// Work that other threads need the tracer's thread to do, since only that one may use ptrace.
#pragma once

#include <sys/eventfd.h>

#include <functional>
#include <future>
#include <mutex>
#include <vector>

#include "system/descriptor.h"

namespace unknot {

class TracerRequests {
 public:
  // Readable while there are requests.
  int descriptor() const { return event_.number(); }

  // Waits until it is done. Not for the tracer's own thread.
  void run_on_tracer(std::function<void()> work) {
    std::packaged_task<void()> request(std::move(work));
    auto done = request.get_future();
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(request));
    }
    eventfd_write(event_.number(), 1);
    done.get();
  }

  void serve_all() {
    eventfd_t count = 0;
    eventfd_read(event_.number(), &count);
    std::vector<std::packaged_task<void()>> requests;
    {
      const std::lock_guard lock(mutex_);
      requests.swap(waiting_);
    }
    for (auto& request : requests) request();
  }

 private:
  Descriptor event_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::mutex mutex_;
  std::vector<std::packaged_task<void()>> waiting_;
};

}  // namespace unknot
