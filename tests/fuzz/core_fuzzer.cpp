// ELF cores, through their reader, unwinding and capture, and on to every page.
#include <sys/mman.h>
#include <unistd.h>

#include "core/capture/capture.h"
#include "tests/fuzz/every_page.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/word_mutator.h"
#include "unwind/core_file/core_target.h"

namespace unknot::fuzz {
namespace {

// Reading the C library's debug info anew would be most of each run. But damage makes ever more modules.
ModuleCache& recent_modules() {
  static std::optional<ModuleCache> modules;
  static size_t runs = 0;
  if (runs++ % 1000 == 0) modules.emplace();
  return *modules;
}

void read_core(std::string_view bytes) {
  Descriptor file(memfd_create("core", MFD_CLOEXEC));
  require(write(file.number(), bytes.data(), bytes.size()) == std::ssize(bytes), "the input can be stored");
  System unknown;
  const auto snapshot =
      open_core(std::move(file), "core", recent_modules()).and_then([&](const auto& target) {
        return capture(*target, unknown, {.locals = true, .tasks = true});
      });
  if (snapshot) show_every_page(*snapshot, std::hash<std::string_view>()(bytes));
}

}  // namespace
}  // namespace unknot::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  unknot::fuzz::read_core(unknot::fuzz::as_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  return unknot::fuzz::mutate_words(data, size, max_size, seed);
}
