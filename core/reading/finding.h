// One conclusion about why a program is stuck, dead or slow.
#pragma once

#include <string>
#include <vector>

#include "core/snapshot/snapshot.h"

namespace unknot {

enum class FindingKind : uint8_t {
  deadlock,
  abandoned_lock,
  crash,
  exception,
  straggler,
  collective_mismatch,
  missing_rank,
  busy,
  blocked,
};

struct Finding {
  FindingKind kind = FindingKind::blocked;
  Certainty certainty = Certainty::likely;
  std::string summary;
  std::vector<std::string> evidence;
  std::string remedy;
  std::vector<ThreadRef> threads;  // Those at fault, not those that queue behind them.
  std::vector<int> ranks;
  bool about_tasks = false;  // `unknot tasks` shows it too.

  bool is_fault() const { return kind != FindingKind::busy && kind != FindingKind::blocked; }
};

}  // namespace unknot
