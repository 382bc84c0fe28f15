// Who holds a plain threading.Lock. It records no owner and any thread may release it, so doubt means nobody.
#pragma once

#include <map>

#include "core/capture/locks/function_text.h"
#include "core/capture/locks/thread_directory.h"
#include "core/capture/source_files.h"
#include "core/python/references.h"
#include "core/python/values/types.h"

namespace unknot {

class LockHolders {
 public:
  LockHolders(const ProcessCopy& copy, System& system, ThreadDirectory& threads,
              const python::Objects& objects, python::Locals& locals, python::References& references)
      : copy_(copy),
        sources_(system, copy.info.pid),
        threads_(threads),
        objects_(objects),
        locals_(locals),
        references_(references) {}

  std::optional<Releaser> owner_of(Address lock, const MergedThread& waiter);
  // Whether the thread does nothing but loop, wait and log, so that it ends nobody's wait.
  bool is_heartbeat(const python::ThreadState& state);

 private:
  struct Verdict {
    std::optional<Releaser> holder;
    bool nobody_can_release = false;
  };

  struct ManualHolder {
    LockHolder holder;
    int line = 0;  // Of its acquire().
  };

  const std::vector<CodeLine>& lines_of(const python::PythonFrame& frame);
  Address lock_named(const python::PythonFrame& frame, std::string_view expression);
  void find_manual_holders();
  std::optional<Releaser> manual_holder_of(Address lock);
  bool is_joined(const python::ThreadState& state) const;
  bool enters_with(const python::PythonFrame& frame);
  Verdict judge(Address lock);
  bool has_let_go(Address lock, const LockHolder& holder);
  bool may_have_released(Address lock, const python::PythonFrame& frame);
  bool handles_by_hand(const python::ThreadState& state);
  bool another_handles_by_hand(Address lock, size_t holding_state);
  bool all_threads_are_stuck();
  const CopiedLock* wait_of(const python::ThreadState& state) const;
  int line_of(const python::PythonFrame& frame) const;

  const ProcessCopy& copy_;
  SourceFiles sources_;
  ThreadDirectory& threads_;
  const python::Objects& objects_;
  python::Locals& locals_;
  python::References& references_;
  python::Types types_{objects_};
  const Text acquire_{"acquire"};
  const Text release_{"release"};
  std::unordered_map<Address, Verdict> verdicts_;
  // The frames of threads that are free to run, whose code calls release; with their state's index.
  std::optional<std::vector<std::pair<size_t, const python::PythonFrame*>>> manual_frames_;
  std::optional<std::unordered_map<Address, std::vector<ManualHolder>>> manual_holders_;  // By lock.
  std::map<std::pair<Address, int64_t>, std::vector<CodeLine>> lines_;  // By code and instruction.
  std::optional<bool> all_stuck_;
};

}  // namespace unknot
