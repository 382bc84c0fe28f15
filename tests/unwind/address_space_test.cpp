// Which mappings make up a module, with pages of a size that the test's own kernel need not have.
#include "unwind/address_space.h"

#include <catch2/catch.hpp>

namespace unknot {

TEST_CASE("a small library whose segments all start in its first page is one module") {
  const uint64_t page = GENERATE(0x1000, 0x10000);
  const Address base(0x7f0000000000);
  const auto pages = [&](uint64_t first, uint64_t count, const char* path) {
    return Mapping{.range = {base + first * page, base + (first + count) * page}, .path = path};
  };
  AddressSpace space([](const LoadedModule&) { return nullptr; });
  space.set_mappings({pages(0, 1, "/small.so"), pages(1, 1, "/small.so"), pages(2, 1, "/small.so"),
                      pages(3, 2, "/twice.so"), pages(5, 2, "/twice.so")},
                     Address());
  CHECK(space.module_at(base + 2 * page)->base() == base);
  CHECK(space.module_at(base + 5 * page)->base() == base + 5 * page);
}

}  // namespace unknot
