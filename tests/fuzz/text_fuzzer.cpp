// Pasted text, through every reader and on to every page.
#include <sstream>

#include "core/transcript/transcript.h"
#include "tests/fuzz/every_page.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::istringstream text{std::string(unknot::fuzz::as_text(data, size))};
  if (const auto snapshot = unknot::read_transcript(text)) unknot::fuzz::show_every_page(*snapshot, size);
  return 0;
}
