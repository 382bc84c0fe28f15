// The members that are read keep their order in every release: the communicators by key, the list of works
// that the watchdog has not yet seen finish, and then the counts.
#include "core/torch/nccl_group.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/base/scan.h"
#include "core/target/cxx_containers.h"
#include "core/target/cxx_objects.h"
#include "core/torch/limits.h"

namespace unknot {
namespace {

struct WorkList {
  Address head;
  std::vector<Address> works;
};

struct IssueCounts {
  int64_t collectives = 0;
  int64_t transfers = 0;
  bool are_watched = true;  // Without a watchdog, nothing records which works have ended.
  bool may_mix = false;     // Sends and receives, or batches of them, count as collectives.
};

class NcclGroupReader {
 public:
  NcclGroupReader(Memory& memory, const Backend& backend, const WorkContext& context)
      : memory_(memory), backend_(backend), context_(context) {}

  NcclGroup read(std::span<const Address> awaited) {
    const auto list = find_work_list();
    if (!list) return {backend_.group};
    read_communicators(list->head);
    std::vector<NcclWork> works;
    for (const Address object : list->works) {
      auto work = read_nccl_work(memory_, object, backend_, context_);
      if (!work) return {backend_.group};
      works.push_back(*std::move(work));
    }
    for (const Address object : works.empty() ? awaited : std::span<const Address>()) {
      auto work = read_nccl_work(memory_, object, backend_, context_);
      if (work && peers_.contains(work->communicator)) works.push_back(*std::move(work));
    }
    const auto counts = read_counts(list->head);
    // The first collective is counted before it makes the communicator, for which it waits for the others.
    if (counts && counts->collectives == 1 && works.empty() && peers_.empty())
      works.push_back({.work = {.number = 1}});
    NcclGroup result{backend_.group};
    add_works(works, result);
    if (counts) add_counts(*counts, works, result.group);
    if (counts && !counts->are_watched && works.empty()) {
      result.group.works.reset();
      result.group.completed.reset();
    }
    return result;
  }

 private:
  Address end() const { return backend_.object + limits::process_group_bytes; }

  std::optional<Address> find_member(Address from, auto is_wanted) const {
    for (Address place = from; place < end(); place = place + word_bytes) {
      if (is_wanted(place)) return place;
    }
    return std::nullopt;
  }

  std::optional<WorkList> find_work_list() const {
    const auto head = find_member(backend_.object, [&](Address place) {
      const Address first = memory_.follow(place);
      return memory_.follow(first + word_bytes) == place &&
             (first == place || is_nccl_work(memory_, first + 2 * word_bytes));
    });
    auto works = head ? list_elements(memory_, *head, limits::queued_works) : std::nullopt;
    return works ? std::optional(WorkList{*head, *std::move(works)}) : std::nullopt;
  }

  // A send or a receive by itself has a communicator of its own, under the two ranks as its key: "1:2".
  void read_communicators(Address before) {
    const auto table = find_hash_table(memory_, backend_.object, before);
    if (!table) return;
    for (const Address element : hash_table_elements(memory_, *table, limits::communicators)) {
      const CxxString key = string_at(memory_, element);
      const bool is_vector = !is_shared_pointer_to(memory_, key.end, "NCCLComm");
      const Address value = memory_.follow(key.end);
      std::optional<int>& peer = peers_[is_vector ? memory_.follow(value) : value];
      std::string_view ranks = key.text;
      const auto low = take_number(ranks);
      const auto high = skip(ranks, ":") ? take_number(ranks) : std::nullopt;
      if (low && high) peer = low == backend_.group.rank ? high : low;
    }
  }

  // Three counts and the group's id, which the prefix repeats. From 2.14 on a vector follows the id.
  int words_before_prefix(Address prefix) const {
    const CxxString member = string_at(memory_, prefix);
    std::string_view text = member.text;
    const auto id = skip(text, "[PG ID ") ? take_number(text) : std::nullopt;
    return !id || memory_.read<int64_t>(prefix - word_bytes) == int64_t{*id} ? 4 : 7;
  }

  // From 2.5 on the counts lie just before the prefix for log lines, "[PG ID 0 ... Rank 3] ". Up to 2.7 the
  // watchdog's exception is between. Before 2.5 they follow the third hash table after the list.
  std::optional<IssueCounts> read_counts(Address list) const {
    const auto status = find_status_pointer(memory_, list);
    std::optional<Address> place;
    std::optional<Address> watchdog;  // From 2.8 on: a vtable, then its thread.
    if (status) {
      watchdog = find_member(backend_.object, [&](Address member) {
        return member >= list || is_nccl_watchdog(memory_, memory_.follow(member));
      });
      watchdog = watchdog < list ? std::optional(memory_.follow(*watchdog)) : std::nullopt;
      place = find_member(list,
                          [&](Address member) { return string_at(memory_, member).text.starts_with("[PG"); });
      if (place) place = *place - (watchdog ? words_before_prefix(*place) : 5) * word_bytes;
    } else {
      place = list;
      for (int table = 0; table < 3 && place; ++table) {
        place = find_hash_table(memory_, *place, end());
        if (place) place = *place + hash_table_bytes;
      }
    }
    const auto counts = place ? memory_.read<std::array<int64_t, 2>>(*place) : std::nullopt;
    constexpr int64_t most = int64_t{1} << 40;
    if (!counts || (*counts)[0] < 0 || (*counts)[0] > most) return std::nullopt;
    return IssueCounts{.collectives = (*counts)[0],
                       .transfers = status ? std::clamp<int64_t>((*counts)[1], 0, most) : 0,
                       .are_watched = !watchdog || memory_.follow(*watchdog + word_bytes),
                       .may_mix = !watchdog};
  }

  // The peers are ranks of the group so far.
  void add_works(const std::vector<NcclWork>& works, NcclGroup& result) {
    ProcessGroup& group = result.group;
    group.works.emplace();
    for (const NcclWork& each : std::span(works).first(std::min(works.size(), limits::works_per_group))) {
      Work& work = group.works->emplace_back(each.work);
      result.end_events.push_back(each.end_event);
      if (work.name != "send" && work.name != "recv") continue;
      work.peer = group.size == 2 ? 1 - group.rank : peers_[each.communicator];
    }
    if (!works.empty()) group.collective = works.front().work.name;
  }

  static void add_counts(const IssueCounts& counts, const std::vector<NcclWork>& works, ProcessGroup& group) {
    const auto is_transfer = [](const NcclWork& each) { return each.work.point_to_point; };
    const auto oldest = std::ranges::find_if_not(works, is_transfer);
    group.enqueued = counts.collectives;
    group.completed = oldest != works.end() ? oldest->work.number - 1 : counts.collectives;
    group.operations =
        *group.completed + std::max<int64_t>(counts.transfers - std::ranges::count_if(works, is_transfer), 0);
    group.counts_may_differ = counts.may_mix;
  }

  Memory& memory_;
  const Backend& backend_;
  const WorkContext& context_;
  std::map<Address, std::optional<int>> peers_;  // By communicator.
};

}  // namespace

bool is_nccl_watchdog(Memory& memory, Address object) {
  return dynamic_type_name(memory, object) == "N4c10d16ProcessGroupNCCL8WatchdogE";
}

NcclGroup read_nccl_group(Memory& memory, const Backend& backend, const WorkContext& context,
                          std::span<const Address> awaited) {
  return NcclGroupReader(memory, backend, context).read(awaited);
}

}  // namespace unknot
