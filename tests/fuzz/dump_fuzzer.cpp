// The Flight Recorder dumps of a job's ranks, through their reader and on to every page.
#include "core/base/scan.h"
#include "core/torch/flight_recorder.h"
#include "tests/fuzz/every_page.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr std::string_view separator = "<next rank>";
  unknot::FlightRecorderReader reader;
  unknot::Snapshot snapshot;
  int rank = 0;
  for (auto rest = unknot::fuzz::as_text(data, size); !rest.empty(); rest = unknot::after(rest, separator)) {
    if (auto process = reader.read(unknot::before(rest, separator), rank++))
      snapshot.processes.push_back(*std::move(process));
  }
  if (!snapshot.processes.empty()) unknot::fuzz::show_every_page(snapshot, size);
  return 0;
}
