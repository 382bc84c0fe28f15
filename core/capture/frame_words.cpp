#include "core/capture/frame_words.h"

#include <algorithm>

#include "core/capture/limits.h"

namespace unknot {

std::vector<uint64_t> slot_words(Memory& memory, const NativeFrame& frame) {
  if (!frame.sp || frame.cfa <= frame.sp) return {};
  std::vector<uint64_t> words(std::min<uint64_t>(frame.cfa - frame.sp, limits::frame_bytes) /
                              sizeof(uint64_t));
  if (!memory.read_exactly(frame.sp, std::as_writable_bytes(std::span(words)))) return {};
  return words;
}

std::vector<uint64_t> frame_words(Target& target, Memory& memory, ThreadId thread, const NativeStack& stack,
                                  size_t index) {
  std::vector<uint64_t> words = slot_words(memory, stack.frames[index]);
  const std::vector<uint64_t> registers = target.saved_registers(thread, index);
  words.insert(words.end(), registers.begin(), registers.end());
  return words;
}

}  // namespace unknot
