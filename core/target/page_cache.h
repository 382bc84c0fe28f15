// Reading a page costs a debugger or the kernel about as much as reading a word, so read pages.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "core/target/memory.h"

namespace unknot {

// Valid for one stop of the target: make a new one for the next.
class PageCache final : public Memory {
 public:
  static constexpr size_t page_size = 4096;

  enum class WhenFull : uint8_t { drop_pages, keep_pages };

  explicit PageCache(Memory& source, WhenFull when_full = WhenFull::drop_pages)
      : source_(source), when_full_(when_full) {}

  bool holds(Address address) const;

  size_t read_some(Address address, std::span<std::byte> buffer) override;

 private:
  struct Page {
    size_t readable;
    std::array<std::byte, page_size> bytes;
  };

  const Page& page_at(Address start);

  Memory& source_;
  WhenFull when_full_;
  std::unique_ptr<Page> overflow_;  // The last page that there was no room to keep.
  std::unordered_map<Address, std::unique_ptr<Page>> pages_;
  Address last_start_;
  const Page* last_ = nullptr;
};

}  // namespace unknot
