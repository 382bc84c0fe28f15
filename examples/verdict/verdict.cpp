// Prints the faults in a saved report: verdict < hang.json
#include <iostream>

#include "core/base/unicode.h"
#include "core/diagnose/analyse.h"
#include "core/snapshot/json.h"

int main() {
  const auto snapshot = unknot::read_snapshot_json(std::cin);
  const auto rules = unknot::load_rules({});
  if (!snapshot || !rules) {
    std::cerr << unknot::printable(snapshot ? rules.error().cause : snapshot.error().cause) << '\n';
    return 1;
  }
  const unknot::Report report = unknot::analyse(*snapshot, *rules);
  for (const unknot::Finding& finding : report.findings) {
    if (!finding.is_fault()) continue;
    // Names come from the target, so they may hold anything.
    std::cout << unknot::printable(finding.summary) << '\n';
    for (const unknot::ThreadRef thread : finding.threads) {
      std::cout << "  " << unknot::printable(report.thread(thread).name.view()) << '\n';
    }
  }
}
