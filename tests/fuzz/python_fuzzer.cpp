// Fake memory with an interpreter in it, through every reader of Python objects, in every layout.
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/python_image.h"
#include "tests/fuzz/word_mutator.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace unknot::fuzz;
  PythonImage image(as_text(data, size));
  if (const auto runtime = image.runtime()) read_every_object(image, *runtime);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  return unknot::fuzz::mutate_words(data, size, max_size, seed);
}
