#include "cli/run/error_log.h"

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/limits.h"

namespace unknot {

struct ErrorLog::Queue {
  std::mutex mutex;
  std::condition_variable change;
  std::string unwritten;
  bool is_closed = false;

  void write_all() {
    std::unique_lock lock(mutex);
    while (change.wait(lock, [&] { return is_closed || !unwritten.empty(); }), !unwritten.empty()) {
      const std::string text = unwritten;
      lock.unlock();
      pollfd stream{STDERR_FILENO, POLLOUT, 0};
      poll(&stream, 1, -1);  // The job may have made it non-blocking.
      const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
      const bool may_retry = errno == EAGAIN || errno == EINTR;
      lock.lock();
      unwritten.erase(0, count >= 0 ? static_cast<size_t>(count) : may_retry ? 0 : text.size());
      change.notify_all();
    }
  }

  void await_written(std::unique_lock<std::mutex>& lock) {
    change.notify_all();
    change.wait_for(lock, std::chrono::seconds(limits::error_log_seconds), [&] { return unwritten.empty(); });
  }
};

ErrorLog::ErrorLog(const Console& original)
    : queue_(std::make_shared<Queue>()),
      console_{original.out, stream_, original.color, original.width, original.save_file} {
  stream_ << std::unitbuf;
  std::thread([queue = queue_] { queue->write_all(); }).detach();
}

ErrorLog::~ErrorLog() {
  std::unique_lock lock(queue_->mutex);
  queue_->is_closed = true;
  queue_->await_written(lock);
}

int ErrorLog::sync() {
  if (!view().ends_with('\n')) return 0;
  std::unique_lock lock(queue_->mutex);
  const bool is_behind = !queue_->unwritten.empty();
  if (queue_->unwritten.size() < limits::error_log_bytes) queue_->unwritten += view();
  str("");
  if (!is_behind) queue_->await_written(lock);
  return 0;
}

}  // namespace unknot
