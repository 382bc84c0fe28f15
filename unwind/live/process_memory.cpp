#include "unwind/live/process_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "core/capture/limits.h"
#include "unwind/architecture.h"
#include "unwind/limits.h"
#include "unwind/maps_text.h"

namespace unknot {

size_t StackCopy::read_into(Address address, std::span<std::byte> buffer) const {
  const uint64_t offset = address - begin;
  if (offset >= size) return 0;
  const size_t count = std::min(buffer.size(), size - offset);
  std::memcpy(buffer.data(), &bytes[offset], count);
  return count;
}

// The mappings are from before the stop: a thread may be newer, and the main stack may have grown.
std::optional<Address> known_stack_end(const Registers& registers, const AddressSpace& space) {
  const Address sp = registers.sp;
  const Mapping* mapping = space.mapping_from(sp);
  const bool inside = mapping != nullptr && mapping->range.contains(sp);
  const auto within_reach = [&](Address end) { return end > sp && end - sp <= limits::stack_bytes; };
  // A thread's descriptor lies on top of its stack, whose mapping may have merged with its neighbours.
  const Address descriptor = registers.thread_pointer;
  if (within_reach(descriptor) && (!inside || mapping->range.contains(descriptor)))
    return page_start(descriptor) + page_size;
  if (mapping != nullptr && mapping->path == "[stack]" && within_reach(mapping->range.end))
    return mapping->range.end;
  return std::nullopt;
}

bool ProcessMemory::find_living_thread() {
  const auto living = has_exited_ ? std::nullopt : files_.living_thread(process_);
  has_exited_ = !living;
  // A thread loses its memory a moment before it shows as ended.
  const auto others = living == thread_ ? files_.threads(process_) : std::vector<ThreadId>();
  const auto next = std::ranges::find(others, thread_);
  thread_ = next != others.end() && next + 1 != others.end() ? next[1] : living.value_or(thread_);
  return !has_exited_;
}

size_t ProcessMemory::read_now(Address address, std::span<std::byte> buffer) {
  const iovec local{buffer.data(), buffer.size()};
  const iovec remote{reinterpret_cast<void*>(address.value()), buffer.size()};
  for (size_t attempt = 0; attempt < limits::stop_attempts; ++attempt) {
    const ssize_t count = process_vm_readv(static_cast<pid_t>(thread_), &local, 1, &remote, 1, 0);
    if (count >= 0) return count;
    if (errno != ESRCH) break;
    const bool has_other_thread = find_living_thread();
    errno = ESRCH;  // For is_forbidden.
    if (!has_other_thread) break;
  }
  return 0;
}

bool ProcessMemory::is_forbidden() {
  std::byte byte{};
  errno = 0;
  read_now(Address(), {&byte, 1});
  return errno == EPERM || errno == EACCES || errno == ENOSYS;
}

size_t ProcessMemory::read_some(Address address, std::span<std::byte> buffer) {
  const size_t count = read_kept(address, buffer);
  return count > 0 ? count : read_now(address, buffer);
}

size_t ProcessMemory::read_kept(Address address, std::span<std::byte> buffer) const {
  const auto next = stacks_.upper_bound(address);
  return next != stacks_.end() ? next->second.read_into(address, buffer) : 0;
}

// Whole pages, because readers cache pages.
StackCopy ProcessMemory::copy_stack(const Registers& registers, const AddressSpace& space) {
  const Address own_page = page_start(registers.sp);
  const Mapping* mapping = space.mapping_at(registers.sp);
  const Address limit = own_page + limits::foreign_stack_bytes;
  const Address end = known_stack_end(registers, space)
                          .value_or(mapping != nullptr ? std::min(mapping->range.end, limit) : limit);
  // After an overflow, sp points into the guard below the stack.
  for (const Address begin :
       {page_start(registers.sp - own_processor().red_zone), own_page, own_page + page_size}) {
    if (begin >= end) break;
    StackCopy copy(begin, end - begin);
    copy.size = read_now(begin, {copy.bytes.get(), copy.size});
    if (copy.size > 0) return copy;
  }
  return {};
}

void ProcessMemory::keep_stack(const Registers& registers, const AddressSpace& space) {
  StackCopy copy = copy_stack(registers, space);
  if (copy.size == 0) return;
  StackCopy& kept =
      stacks_[copy.begin + copy.size];  // Coroutines' stacks can share a mapping, and so an end.
  if (!kept.bytes || copy.begin < kept.begin) kept = std::move(copy);
}

std::optional<std::vector<Mapping>> ProcessMemory::read_mappings() {
  auto content = files_.read(thread_, "maps");
  if (content.value_or("").empty() && find_living_thread()) content = files_.read(thread_, "maps");
  return content ? std::optional(parse_maps(*content)) : std::nullopt;
}

}  // namespace unknot
