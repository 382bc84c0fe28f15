// Asking a host for its part of the job.
#pragma once

#include <mutex>

#include "cli/remote/route.h"
#include "cli/written_reader.h"

namespace unknot {

// Several threads may ask at once. An InterruptionGuard must be alive.
class Inquiry {
 public:
  // `programs` are the places where a host may have unknot. With `brings_program`, ours is the last resort.
  Inquiry(Route route, Words programs, Words arguments, double timeout_seconds, bool brings_program);

  // An empty snapshot if the host says that it has no job.
  Result<Snapshot> ask(const std::string& host);

 private:
  struct Reply;

  Reply run(const Words& command, Deadline deadline, const char* input) const;
  Reply run_patiently(const Words& command, Deadline deadline, const char* input = "/dev/null") const;
  bool must_quote(const std::string& host, Deadline deadline) const;
  bool has_file(const std::string& host, const std::string& path, bool quoted, Deadline deadline) const;
  Result<Snapshot> bring(const std::string& host, bool quoted, Deadline deadline);
  Result<Snapshot> understand(Reply reply);

  Route route_;
  Words programs_;
  Words arguments_;
  double timeout_seconds_;
  bool brings_program_;
  std::mutex reader_mutex_;
  WrittenReader reader_;
};

}  // namespace unknot
