#include "unwind/sampling/perf_samples.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "core/base/units.h"

namespace unknot {
namespace {

constexpr size_t sampled_stack_bytes = 60 * limits::KiB;  // A record has at most 64 KiB.
constexpr size_t ring_bytes = 128 * limits::KiB;

size_t mapped_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)) + ring_bytes; }

bool is_x86() { return own_processor().architecture == Architecture::x86_64; }

// The bits are perf's numbers of the general registers.
uint64_t register_mask() { return is_x86() ? 0xFF01FF : (uint64_t{1} << 33) - 1; }

// On AArch64 they come in DWARF's order. x86-64 has ax, bx, cx, dx, si, di, bp, sp and ip, and then r8 to
// r15.
size_t dwarf_number(size_t place) {
  constexpr std::array<size_t, 9> first{0, 3, 2, 1, 4, 5, 6, 7, 16};
  if (!is_x86()) return place;
  return place < first.size() ? first[place] : place - 1;
}

}  // namespace

std::unique_ptr<PerfSamples> PerfSamples::open(ThreadId thread, uint64_t period_ns) {
  perf_event_attr wanted{};
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.size = sizeof wanted;
  wanted.config = PERF_COUNT_SW_CPU_CLOCK;
  wanted.sample_period = period_ns;
  wanted.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  wanted.sample_regs_user = register_mask();
  wanted.sample_stack_user = sampled_stack_bytes;
  // Most users may sample a thread only while it is outside the kernel.
  for (const bool outside_kernel : {false, true}) {
    wanted.exclude_kernel = outside_kernel;
    Descriptor event(static_cast<int>(
        syscall(__NR_perf_event_open, &wanted, static_cast<pid_t>(thread), -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event) continue;
    void* ring = mmap(nullptr, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event.number(), 0);
    return ring != MAP_FAILED ? std::make_unique<PerfSamples>(std::move(event), ring) : nullptr;
  }
  return nullptr;
}

PerfSamples::~PerfSamples() { munmap(ring_, mapped_bytes()); }

std::optional<PerfSamples::Sample> PerfSamples::newest() {
  auto& control = *static_cast<perf_event_mmap_page*>(ring_);
  const std::byte* data = static_cast<const std::byte*>(ring_) + mapped_bytes() - ring_bytes;
  const auto copy = [&](uint64_t position, void* into, size_t size) {
    const size_t start = position % ring_bytes, before_wrap = std::min(size, ring_bytes - start);
    std::memcpy(into, data + start, before_wrap);
    std::memcpy(static_cast<std::byte*>(into) + before_wrap, data, size - before_wrap);
  };
  const auto word_at = [&](uint64_t position) {
    uint64_t word = 0;
    copy(position, &word, sizeof word);
    return word;
  };
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  std::optional<uint64_t> last;
  perf_event_header header{};
  for (uint64_t at = control.data_tail; at < head; at += header.size) {
    copy(at, &header, sizeof header);
    if (header.type == PERF_RECORD_SAMPLE && word_at(at + sizeof header) == PERF_SAMPLE_REGS_ABI_64)
      last = at + sizeof header;
  }
  std::optional<Sample> sample;
  if (last) {
    // The ABI, the registers, the room for the stack, the stack, and how much of it is filled.
    sample = {architecture::no_registers()};
    uint64_t at = *last + sizeof(uint64_t);
    for (int place = 0; place < std::popcount(register_mask()); ++place, at += sizeof(uint64_t))
      sample->registers.set(dwarf_number(place), word_at(at));
    const uint64_t room = word_at(at);
    at += sizeof(uint64_t);
    sample->stack = StackCopy(sample->registers.sp(), room > 0 ? std::min(room, word_at(at + room)) : 0);
    copy(at, sample->stack.bytes.get(), sample->stack.size);
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return sample;
}

}  // namespace unknot
