#include "core/capture/process_groups.h"

#include <algorithm>

#include "core/base/scan.h"
#include "core/capture/frame_words.h"
#include "core/job/members.h"
#include "core/torch/gloo_group.h"
#include "core/torch/registered_groups.h"

namespace unknot {
namespace {

bool is_group_loop(std::string_view symbol) {
  return (contains(symbol, "ProcessGroupGloo") && contains(symbol, "runLoop")) ||
         (contains(symbol, "ProcessGroupNCCL") && contains(symbol, "atchdog"));
}

bool is_wait_for_work(std::string_view symbol) {
  return contains_any(symbol, {"WorkNCCL4wait", "WorkNCCL::wait"});
}

}  // namespace

std::optional<ProcessGroup> read_process_group(Memory& memory, Address object) {
  const auto backend = read_backend(memory, object);
  if (!backend) return std::nullopt;
  return backend->kind == BackendKind::gloo ? read_gloo_group(memory, *backend)
                                            : read_nccl_group(memory, *backend, {}).group;
}

bool ProcessGroupFinder::add(Address object) {
  if (is_nccl_watchdog(memory_, object)) object = memory_.follow(object + 2 * word_bytes);
  const auto backend = read_backend(memory_, object);
  if (backend) found_.try_emplace(object, Found{*backend});
  return backend.has_value();
}

void ProcessGroupFinder::look_at(const MergedThread& thread) {
  constexpr size_t start_up_frames = 8, wait_frames = 8;
  const std::vector<NativeFrame>& frames = thread.native.frames;
  if (thread.thread == nullptr) return;
  // The registers come last, and are the likeliest.
  const auto last_word = [&](size_t frame, auto is_wanted) {
    const auto words = frame_words(target_, memory_, thread.thread->native.tid, thread.native, frame);
    const auto word =
        std::find_if(words.rbegin(), words.rend(), [&](uint64_t each) { return is_wanted(Address(each)); });
    return word != words.rend() ? Address(*word) : Address();
  };
  for (size_t i = 0; i < std::min(frames.size(), wait_frames); ++i) {
    if (!is_wait_for_work(frames[i].symbol.view())) continue;
    if (const Address work = last_word(i, [&](Address each) { return is_nccl_work(memory_, each); }))
      return awaited_works_.push_back(work);
  }
  for (size_t i = frames.size() - std::min(frames.size(), start_up_frames); i < frames.size(); ++i) {
    if (is_group_loop(frames[i].symbol.view()) && last_word(i, [&](Address each) { return add(each); }))
      return;
  }
}

void ProcessGroupFinder::look_at(const python::Objects& objects, Address interpreter) {
  for (const RegisteredGroup& registered : read_registered_groups(objects, interpreter)) {
    for (const Address object : registered.backends) {
      auto backend = read_backend(memory_, object, registered.members.size());
      if (!backend) continue;
      if (backend->group.name.empty()) backend->group.name = registered.name;
      found_[object] = {*backend, registered.members};
    }
  }
}

ProcessGroup ProcessGroupFinder::read(const Found& found, const GroupReading& reading) const {
  ProcessGroup group;
  if (found.backend.kind == BackendKind::gloo) {
    group = read_gloo_group(memory_, found.backend);
    if (reading.recorded != nullptr) reading.recorded->add_to(group, found.backend);
  } else {
    // A running job changes its list while we read it, and pages from the stop would not fit later ones.
    constexpr int attempts = 3;
    NcclGroup nccl;
    for (int attempt = 0; attempt < attempts && !nccl.group.enqueued; ++attempt) {
      PageCache now(target_);
      nccl = read_nccl_group(now, found.backend, reading.context, awaited_works_);
    }
    if (reading.recorded != nullptr) reading.recorded->add_to(nccl, found.backend);
    group = std::move(nccl.group);
  }
  group.members = members_text(found.members);
  for (Work& work : group.works ? std::span(*group.works) : std::span<Work>())
    work.peer = global_rank(found.members, work.peer);
  return group;
}

std::vector<ProcessGroup> ProcessGroupFinder::groups(const GroupReading& reading) const {
  std::vector<ProcessGroup> groups;
  groups.reserve(found_.size());
  for (const auto& [address, found] : found_) groups.push_back(read(found, reading));
  // The default group is called "0".
  std::ranges::stable_sort(
      groups, {}, [](const ProcessGroup& group) { return std::pair(-group.size, group.name.view()); });
  return groups;
}

}  // namespace unknot
