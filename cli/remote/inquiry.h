// Asking a host for its part of the job.
#pragma once

#include <mutex>

#include "cli/remote/route.h"
#include "cli/written_reader.h"

namespace unknot {

// Several threads may ask at once. An InterruptionGuard must be alive.
class Inquiry {
 public:
  // `programs` are the places where a host may have unknot.
  Inquiry(Route route, Words programs, Words arguments, double timeout_seconds);

  // An empty snapshot if the host says that it has no job.
  Result<Snapshot> ask(const std::string& host);

 private:
  struct Reply;

  Reply run(const Words& command, Deadline deadline) const;
  Reply run_patiently(const Words& command, Deadline deadline) const;
  bool must_quote(const std::string& host, Deadline deadline) const;
  Result<Snapshot> understand(Reply reply);

  Route route_;
  Words programs_;
  Words arguments_;
  double timeout_seconds_;
  std::mutex reader_mutex_;
  WrittenReader reader_;
};

}  // namespace unknot
