#include "core/target/page_cache.h"

#include <algorithm>
#include <cstring>

#include "core/target/limits.h"

namespace unknot {

const PageCache::Page& PageCache::page_at(Address start) {
  if (last_ != nullptr && last_start_ == start) return *last_;
  auto found = pages_.find(start);
  if (found == pages_.end()) {
    auto page = std::make_unique_for_overwrite<Page>();
    page->readable = source_.read_some(start, page->bytes);
    const bool keeps_pages = when_full_ == WhenFull::keep_pages;
    const bool is_full =
        pages_.size() * page_size >= (keeps_pages ? limits::frozen_memory : limits::cached_memory);
    if (is_full && keeps_pages) {
      overflow_ = std::move(page);
      last_start_ = start;
      return *(last_ = overflow_.get());
    }
    if (is_full) pages_.clear();
    found = pages_.emplace(start, std::move(page)).first;
  }
  last_start_ = start;
  last_ = found->second.get();
  return *last_;
}

bool PageCache::holds(Address address) const {
  const size_t skipped = address.value() % page_size;
  const auto found = pages_.find(address - skipped);
  return found != pages_.end() && skipped < found->second->readable;
}

size_t PageCache::read_some(Address address, std::span<std::byte> buffer) {
  if (buffer.empty()) return 0;
  const size_t skipped = address.value() % page_size;
  const size_t count = std::min(buffer.size(), page_size - skipped);
  const Page& page = page_at(address - skipped);
  // A debugger serves a core's missing pages from the file's sections, which need not fill a page.
  if (skipped + count > page.readable) return source_.read_some(address, buffer.first(count));
  std::memcpy(buffer.data(), page.bytes.data() + skipped, count);
  return count;
}

}  // namespace unknot
