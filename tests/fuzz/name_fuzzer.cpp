// Symbols, mangled or not, through the demangler and the name shortener.
#include "core/names/native_name.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace unknot;
  const NativeName name = NativeNames().of(Text(fuzz::as_text(data, size)));
  fuzz::require(name.function.empty() || !name.symbol.empty(), "a short name has a symbol behind it");
  return 0;
}
