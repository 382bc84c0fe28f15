#include "core/reading/job_reading.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/job/counters.h"
#include "core/job/roles.h"
#include "core/reading/frame_place.h"

namespace unknot {
namespace {

bool awaits_thread(const Report& report, ThreadRef ref) {
  const Wait* wait = report.wait(ref);
  return wait != nullptr && (wait->kind == WaitKind::join || !is_lock(wait->kind)) &&
         !is_kernel_wait(wait->kind);
}

// The main thread, unless it only waits for another that does the training or runs the backward pass.
void choose_lead(const Report& report, RankReading& rank) {
  const auto lead = main_thread(report, rank.process);
  if (!lead) return;
  rank.lead = lead;
  rank.collective = wait_in_frames(report, *lead);
  rank.awaits_data = data_wait_frame(report, *lead).has_value();
  if (rank.collective || rank.awaits_data || !awaits_thread(report, *lead)) return;
  for (ThreadRef ref{rank.process, 0}; ref.thread < report.readings[rank.process].size(); ++ref.thread) {
    const auto wait = report.reading(ref).idle_in.empty() ? wait_in_frames(report, ref) : std::nullopt;
    const PoolRule* pool = report.reading(ref).stack->member_of;
    if (!wait || (pool != nullptr && pool->backend)) continue;
    rank.lead = ref;
    rank.collective = wait;
    return;
  }
}

// Only gloo's own thread has the name in its stack.
Text name_in_other_threads(const Report& report, size_t process) {
  for (ThreadRef ref{process, 0}; ref.thread < report.readings[process].size(); ++ref.thread) {
    const auto wait = report.reading(ref).idle_in.empty() ? wait_in_frames(report, ref) : std::nullopt;
    if (wait && !wait->is_indirect && !wait->name.empty()) return wait->name;
  }
  return {};
}

bool is_on_device(const Report& report, const ProcessGroup& group) {
  const auto rule = std::ranges::find(report.rules->backends, group.backend, &BackendRule::name);
  return rule != report.rules->backends.end() && rule->on_device;
}

void apply_counters(const Report& report, RankReading& rank) {
  const std::vector<ProcessGroup>& groups = report.snapshot.processes[rank.process].process_groups;
  CollectiveWait& wait = *rank.collective;
  const auto is_open = [](const ProcessGroup& group) { return group.enqueued > group.completed; };
  // Of several groups with work outstanding, it waits in the one that has the collective that its frames
  // show, or else in one of the kind that they show.
  const auto open = std::ranges::max_element(groups, {}, [&](const ProcessGroup& group) {
    return std::tuple(is_open(group), group.collective == wait.name,
                      is_on_device(report, group) == wait.is_indirect);
  });
  // NCCL's sends and receives are outstanding without a number that the ranks share.
  const auto unnumbered =
      std::ranges::find_if(groups, [](const auto& group) { return !group.collective.empty(); });
  if (open != groups.end() && is_open(*open)) {
    wait.group = &*open;
    if ((wait.name.empty() || wait.is_indirect) && !open->collective.empty()) wait.name = open->collective;
    wait.is_indirect = false;
  } else if (unnumbered != groups.end()) {
    if (wait.name.empty() || wait.is_indirect) wait.name = unnumbered->collective;
    wait.is_indirect = false;
  } else if (wait.is_indirect && std::ranges::any_of(groups, [&](const ProcessGroup& group) {
               return is_on_device(report, group) && !group.works &&
                      (group.completed || (group.operations && !group.enqueued));
             })) {
    // As release 0.1 read it, which saved no works: the GPU is busy with something else.
    rank.collective.reset();
    return;
  }
  if (wait.name.empty()) wait.name = name_in_other_threads(report, rank.process);
}

bool is_stopped(const Process& process, const Thread& lead) {
  const auto halted = [](char state) { return state == 'T' || state == 't'; };
  // A process that is about to die of a signal is held only so that it can be read.
  return lead.kernel && halted(lead.kernel->state) &&
         (!process.signal || process.signal->name == "SIGSTOP") &&
         std::ranges::all_of(process.samples, [&](const Sample& sample) {
           const auto later = std::ranges::find(sample.threads, lead.tid, &ThreadSample::tid);
           return later != sample.threads.end() && halted(later->state);
         });
}

std::optional<size_t> users_python_frame(const Report& report, ThreadRef ref) {
  const auto frames = report.thread(ref).stack.frames();
  for (size_t i = 0; i < frames.size(); ++i) {
    if (is_python(frames[i]) && report.reading(ref).stack->roles[i].user) return i;
  }
  return std::nullopt;
}

// With a collective outstanding on the host, a wait on a future or a loop that polls is a wait for that.
std::optional<CollectiveWait> wait_by_counters(const Report& report, ThreadRef lead) {
  const bool is_open =
      std::ranges::any_of(report.process(lead).process_groups, [&](const ProcessGroup& group) {
        return !is_on_device(report, group) && group.enqueued > group.completed;
      });
  const Wait* wait = report.wait(lead);
  if (!is_open || wait == nullptr || is_lock(wait->kind) ||
      (is_kernel_wait(wait->kind) && wait->kind != WaitKind::sleep))
    return std::nullopt;
  const auto own = users_python_frame(report, lead);
  return own > 0U ? std::optional(CollectiveWait{.frame = *own - 1}) : std::nullopt;
}

RankReading read_rank(const Report& report, int number, size_t process) {
  RankReading rank{.rank = number, .process = process};
  const Process& own = report.snapshot.processes[process];
  rank.advances = works_end(own);
  rank.has_no_groups = own.origin == Origin::live && !own.python.empty() && own.process_groups.empty();
  choose_lead(report, rank);
  if (rank.lead && !rank.collective && !rank.awaits_data)
    rank.collective = wait_by_counters(report, *rank.lead);
  if (rank.collective) apply_counters(report, rank);
  rank.stopped = rank.lead && is_stopped(report.process(*rank.lead), report.thread(*rank.lead));
  return rank;
}

// The thread only shows how far the host has run ahead of the oldest work.
void apply_works(const Report& report, RankReading& rank) {
  if (rank.oldest_work == nullptr) return;
  const auto& own = report.snapshot.processes[rank.process].process_groups;
  const bool is_own =
      std::ranges::any_of(own, [&](const ProcessGroup& each) { return &each == rank.oldest_group; });
  rank.waits_in_work = !rank.lead || !is_own || is_on_device(report, *rank.oldest_group);
  if (!rank.waits_in_work || !rank.collective || waits_on_host(report, rank)) return;
  // NCCL's barrier is an all_reduce of one element.
  const Work& work = *rank.oldest_work;
  const bool is_barrier =
      rank.collective->name == "barrier" && work.name == "all_reduce" && work.input_elements == 1;
  if (!is_barrier && !work.name.empty())
    rank.collective->name = work.name == "coalesced" ? Text("a batch of operations") : work.name;
  rank.collective->is_indirect = false;
  rank.collective->group = rank.oldest_group;
}

// A log may show a rank several times, and a worker has its rank's number. The fullest and latest counts.
std::map<int, size_t> process_of_each_rank(const Snapshot& snapshot) {
  const auto merit = [&](size_t i) {
    const Process& process = snapshot.processes[i];
    return std::tuple(!process.threads.empty(), !process.process_groups.empty(), !process.python.empty(), i);
  };
  std::map<int, size_t> chosen;
  for (size_t i = 0; i < snapshot.processes.size(); ++i) {
    if (!snapshot.processes[i].rank) continue;
    size_t& best = chosen.try_emplace(*snapshot.processes[i].rank, i).first->second;
    if (merit(i) > merit(best)) best = i;
  }
  return chosen;
}

// Sibling groups have one description, so their ranks are in the same place.
size_t work_key(const RankReading& rank) {
  if (rank.oldest_work == nullptr) return rank.knows_works ? 1 : 0;
  size_t key = mix_hash(rank.oldest_work->name.hash() + 2, rank.oldest_group->description.hash());
  for (const Frame& frame : rank.oldest_work->stack.frames())
    key = mix_hash(mix_hash(key, frame.function.hash()), static_cast<size_t>(frame.line));
  return key;
}

// Native frames change from moment to moment, and so does a collective's inside. Folders differ between
// hosts.
size_t class_key(const Report& report, const RankReading& rank) {
  if (!rank.lead) return work_key(rank);
  size_t key = rank.stopped ? 1 : 2;
  const auto frames = report.thread(*rank.lead).stack.frames();
  // A loop that polls is at another line each time.
  if (rank.waits_in_work && !rank.collective) {
    const auto own = users_python_frame(report, *rank.lead);
    return mix_hash(mix_hash(key, work_key(rank)), own ? frames[*own].function.hash() : 0);
  }
  const bool has_python = std::ranges::any_of(frames, is_python);
  const Wait* wait = report.wait(*rank.lead);
  key = mix_hash(key, rank.collective                                  ? rank.collective->name.hash() + 1
                      : wait != nullptr && wait->kind != WaitKind::gil ? static_cast<size_t>(wait->kind) + 2
                                                                       : 0);
  for (const Frame& frame : frames.subspan(rank.collective ? rank.collective->frame + 1 : 0)) {
    if (has_python && !is_python(frame)) continue;
    FramePlace place(frame);
    place.file = {};
    key = mix_hash(key, FramePlace::Hash()(place));
  }
  return key;
}

std::vector<RankClass> classes_of(const Report& report, const std::vector<RankReading>& ranks) {
  std::vector<RankClass> classes;
  std::unordered_map<size_t, size_t> by_key;
  for (size_t i = 0; i < ranks.size(); ++i) {
    const auto [known, is_new] = by_key.try_emplace(class_key(report, ranks[i]), classes.size());
    RankClass& rank_class = is_new ? classes.emplace_back() : classes[known->second];
    rank_class.members.push_back(i);
    rank_class.ranks.push_back(ranks[i].rank);
  }
  std::ranges::stable_sort(classes, std::greater(), [](const RankClass& each) { return each.ranks.size(); });
  return classes;
}

// Unknown if a rank lies outside it: then these are not the reports of one job.
std::optional<int> world_size_of(const Snapshot& snapshot, const std::vector<RankReading>& ranks) {
  std::optional<int> size;
  for (const RankReading& rank : ranks) {
    if (const auto& membership = snapshot.processes[rank.process].membership)
      size = std::max(size, membership->world_size);
    for (const ProcessGroup* group : rank.groups) {
      if (group->works && group->name == "0" && group->size > 0) size = std::max(size, {group->size});
    }
  }
  return size > ranks.back().rank && ranks.front().rank >= 0 ? size : std::nullopt;
}

}  // namespace

std::optional<CollectiveWait> wait_in_frames(const Report& report, ThreadRef ref) {
  if (const Wait* wait = report.wait(ref); wait != nullptr && is_lock(wait->kind)) return std::nullopt;
  const auto frames = report.thread(ref).stack.frames();
  const auto& roles = report.reading(ref).stack->roles;
  std::optional<CollectiveWait> found;
  for (size_t i = 0; i < frames.size() && !(is_python(frames[i]) && roles[i].user); ++i) {
    const Clue* clue = roles[i].clue;
    if (clue == nullptr) continue;
    if (clue->means == Meaning::collective || clue->means == Meaning::rendezvous) {
      const Text name = clue->text.empty() && is_python(frames[i]) ? frames[i].function : clue->text;
      found = {.name = name.empty() && found ? found->name : name,
               .frame = i,
               .is_rendezvous = clue->means == Meaning::rendezvous};
    } else if (clue->means == Meaning::awaits_work && (!found || found->is_indirect) &&
               (i == 0 || !is_python(frames[i]))) {
      // A Python frame tells only where the source has no native ones to say more. The driver's own frames
      // change as it spins, so the outermost counts.
      found = {.name = clue->text, .frame = i, .is_indirect = true};
    }
  }
  return found;
}

bool is_main_thread(const Report& report, ThreadRef ref) {
  const Thread& thread = report.thread(ref);
  return thread.name == "MainThread" || (thread.tid && thread.tid == report.process(ref).pid);
}

std::optional<ThreadRef> main_thread(const Report& report, size_t process) {
  const auto merit = [&](ThreadRef ref) {
    return std::tuple(is_main_thread(report, ref),
                      std::ranges::any_of(report.reading(ref).stack->roles, &FrameRole::user),
                      report.reading(ref).idle_in.empty(), ref.thread);
  };
  std::optional<ThreadRef> best;
  for (ThreadRef ref{process, 0}; ref.thread < report.readings[process].size(); ++ref.thread) {
    if (!best || merit(ref) > merit(*best)) best = ref;
    if (std::get<0>(merit(ref))) break;
  }
  return best;
}

bool waits_on_host(const Report& report, const RankReading& rank) {
  return rank.collective && rank.collective->group != nullptr &&
         !is_on_device(report, *rank.collective->group);
}

const RankReading* rank_led_by(const Report& report, ThreadRef ref) {
  const auto number = report.process(ref).rank;
  if (!report.job || !number) return nullptr;
  const auto rank = std::ranges::lower_bound(report.job->ranks, *number, {}, &RankReading::rank);
  return rank != report.job->ranks.end() && rank->lead == ref ? &*rank : nullptr;
}

std::optional<size_t> data_wait_frame(const Report& report, ThreadRef ref) {
  const auto& roles = report.reading(ref).stack->roles;
  std::optional<size_t> outermost;
  // A forked worker still has its parent's frames, beyond its own code.
  for (size_t i = 0; i < roles.size() && !(roles[i].user && is_python(report.thread(ref).stack.frames()[i]));
       ++i) {
    if (roles[i].clue != nullptr && roles[i].clue->means == Meaning::awaits_data) outermost = i;
  }
  return outermost;
}

bool is_bystander(const Report& report, size_t process) {
  const auto& membership = report.snapshot.processes[process].membership;
  if (!report.job || !report.job->is_whole_job || !membership || membership->role == Role::rank) return false;
  return membership->role != Role::worker ||
         std::ranges::none_of(report.readings[process], &Text::empty, &ThreadReading::idle_in);
}

std::shared_ptr<const JobReading> read_job(const Report& report) {
  const Snapshot& snapshot = report.snapshot;
  JobReading job;
  for (const auto& [number, process] : process_of_each_rank(snapshot))
    job.ranks.push_back(read_rank(report, number, process));
  if (job.ranks.empty()) return nullptr;
  for (size_t i = 0; i < snapshot.processes.size(); ++i) {
    const auto number = owner_rank(snapshot.processes[i]);
    if (!number) continue;
    const auto owner = std::ranges::lower_bound(job.ranks, *number, {}, &RankReading::rank);
    if (owner != job.ranks.end() && owner->rank == number) owner->workers.push_back(i);
  }
  gather_groups(snapshot, job);
  for (RankReading& rank : job.ranks) apply_works(report, rank);
  job.classes = classes_of(report, job.ranks);
  job.world_size = world_size_of(snapshot, job.ranks);
  find_open_works(job);
  job.is_whole_job = job.ranks.size() > 1 || !snapshot.hosts.empty();
  if (job.is_whole_job) job.absent = find_absent_ranks(snapshot, job);
  // A rank that left no dump may well have been there.
  if (snapshot.hosts.empty() && std::ranges::any_of(job.ranks, [](const RankReading& rank) {
        return rank.knows_works && !rank.lead;
      })) {
    std::ranges::copy(std::exchange(job.absent.gone, {}), std::back_inserter(job.absent.unseen));
    std::ranges::sort(job.absent.unseen);
  }
  return std::make_shared<const JobReading>(std::move(job));
}

}  // namespace unknot
