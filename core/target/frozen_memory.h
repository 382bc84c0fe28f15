// A target's memory as it was during one stop. Only what is read through this can prove anything.
#pragma once

#include <memory>

#include "core/target/page_cache.h"
#include "core/target/target.h"

namespace unknot {

class FrozenMemory final : public Memory {
 public:
  explicit FrozenMemory(Target& target) : target_(target), copied_(target, PageCache::WhenFull::keep_pages) {}

  // Call it when the stop ends. From then on, what was not copied during the stop is unreadable.
  void seal() { is_sealed_ = true; }

  size_t read_some(Address address, std::span<std::byte> buffer) override {
    if (!is_sealed_ || copied_.holds(address)) return copied_.read_some(address, buffer);
    return target_.read_frozen(address, buffer);
  }

  // Serves what was copied as it was, and the rest as it is now. That is enough for names and other evidence.
  std::unique_ptr<PageCache> with_later_memory() { return std::make_unique<PageCache>(later_); }

 private:
  struct Later final : Memory {
    explicit Later(FrozenMemory& frozen) : frozen(frozen) {}
    size_t read_some(Address address, std::span<std::byte> buffer) override {
      const bool is_frozen = !frozen.is_sealed_ || frozen.copied_.holds(address);
      return is_frozen ? frozen.read_some(address, buffer) : frozen.target_.read_some(address, buffer);
    }
    FrozenMemory& frozen;
  };

  Target& target_;
  PageCache copied_;
  Later later_{*this};
  bool is_sealed_ = false;
};

}  // namespace unknot
