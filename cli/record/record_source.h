// `unknot record`: a recording of a job that runs, of a command, of many hosts, or from saved ones.
#pragma once

#include "cli/job/job_source.h"
#include "cli/record/interruptions.h"
#include "cli/record/recorder.h"
#include "cli/record/started_command.h"

namespace unknot {

// A recording on this machine, while it lasts. The members are in the order in which they must be made.
struct LocalRecording {
  Interruptions interruptions;
  std::unique_ptr<StartedCommand> command;
  std::optional<Recorder> recorder;

  bool has_ended() const { return command ? command->has_ended() : recorder->has_ended(); }
  // Records until the deadline, the job's end or an event.
  Interruptions::Event run_until(Moment deadline, int input = -1);
  // Says how it failed, if it did.
  std::string end_command();
  // For Ctrl-Z. It returns when we are continued.
  void suspend();
};

class RecordSource final : public JobSource {
 public:
  // Takes the COMMAND out of the program's words, if they have one for `record` or `top`.
  explicit RecordSource(std::vector<std::string>& words);

  std::vector<Option> options(Page page) override;
  Result<Snapshot> snapshot(const View& view, CaptureOptions options, Console& console) override;

  // For `unknot top`.
  Result<std::optional<Duration>> duration() const;
  bool is_remote() const { return many_hosts_.wanted(); }
  Result<Snapshot> record_hosts(Duration duration, const CaptureOptions& options, Console& console) const;
  Result<void> start(LocalRecording& recording, const CaptureOptions& options, bool shares_terminal,
                     Console& console) const;

 private:
  Result<Snapshot> record_here(std::optional<Duration> duration, const CaptureOptions& options,
                               Console& console) const;

  std::vector<std::string> command_;
  std::string duration_;
  std::optional<double> rate_;
};

}  // namespace unknot
