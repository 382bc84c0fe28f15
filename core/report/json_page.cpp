// A report as JSON: the snapshot's fields, with the groups, the findings and which frames are folded.
#include <unordered_map>

#include "core/reading/job_reading.h"
#include "core/report/outline.h"
#include "core/report/pages.h"
#include "core/snapshot/json_fields.h"
#include "core/snapshot/json_writer.h"
#include "core/wording/finding_words.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

template <class T>
bool is_set(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return !value.empty();
  } else if constexpr (std::is_constructible_v<bool, T>) {
    return static_cast<bool>(value);
  } else {
    return true;
  }
}

class JsonPage {
 public:
  JsonPage(const Report& report, const Selection& selection, const View& view, std::ostream& out)
      : report_(report), selection_(selection), view_(view), json_(out) {}

  void write() {
    json_.open('{');
    field("format", json_format);
    json_.new_line();
    field("processes", report_.snapshot.processes);
    json_.new_line();
    field("groups", selection_.groups);
    json_.new_line();
    field("findings", report_.findings);
    json_.new_line();
    field("warnings", report_.snapshot.warnings);
    field("hosts", report_.snapshot.hosts, Written::if_set);
    const auto is_cut = [&](const Process& process) { return !is_whole(process); };
    field("narrowed", std::ranges::any_of(report_.snapshot.processes, is_cut), Written::if_set);
    json_.close('}');
  }

 private:
  size_t index_of(const Process& process) const {
    return static_cast<size_t>(&process - report_.snapshot.processes.data());
  }

  bool is_whole(const Process& process) const {
    return selection_.by_process[index_of(process)].size() == process.threads.size();
  }

  template <class T>
  void field(std::string_view name, const T& member, Written written = Written::always) {
    if (written == Written::never || (written == Written::if_set && !is_set(member))) return;
    json_.key(name);
    value(member);
  }

  template <class T>
  void fields(const T& object) {
    json_fields(object, [&](std::string_view name, const auto& member, Written written) {
      field(name, member, written);
    });
  }

  template <class T>
  void value(const T& member) {
    if constexpr (std::same_as<T, bool>) {
      json_.boolean(member);
    } else if constexpr (std::same_as<T, char>) {
      json_.string({&member, 1});
    } else if constexpr (std::same_as<T, uint64_t>) {
      json_.hexadecimal(member);
    } else if constexpr (std::is_integral_v<T>) {
      json_.integer(member);
    } else if constexpr (std::same_as<T, double>) {
      json_.real(member);
    } else if constexpr (std::is_enum_v<T>) {
      json_.string(json_names(member).at(static_cast<size_t>(member)));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      json_.string(member);
    } else if constexpr (std::ranges::range<T>) {
      json_.open('[');
      for (const auto& element : member) value(element);
      json_.close(']');
    } else {
      json_.open('{');
      fields(member);
      json_.close('}');
    }
  }

  template <class T>
  void value(const std::optional<T>& member) {
    member ? value(*member) : json_.null();
  }

  void value(Text text) { text.empty() ? json_.null() : json_.string(text.view()); }

  void value(Address address) { json_.hexadecimal(address.value()); }

  void value(const std::vector<Variable>& variables) {
    json_.open('{');
    for (const Variable& variable : variables) field(variable.name.view(), variable.value);
    json_.close('}');
  }

  void value(const Process& process) {
    current_.process = index_of(process);
    json_.new_line();
    json_.open('{');
    json_fields(process, [&](std::string_view name, const auto& member, Written written) {
      if (name == "all_threads") return field(name, process.all_threads && is_whole(process));
      field(name, member, written);
    });
    json_.close('}');
  }

  void value(const std::vector<Thread>& threads) {
    json_.open('[');
    for (const ThreadRef ref : selection_.by_process[current_.process]) {
      current_ = ref;
      json_.new_line();
      value(threads[ref.thread]);
    }
    json_.close(']');
  }

  // A captured wait is written with all that analysis has added, such as a plain Lock's holder.
  void value(const Wait& captured) {
    const std::optional<Wait>& judged = report_.reading(current_).inferred_wait;
    json_.open('{');
    fields(judged ? *judged : captured);
    json_.close('}');
  }

  const std::vector<bool>& folded_frames(const Stack& stack) {
    const StackReading& reading = *report_.reading(current_).stack;
    const auto [known, is_new] = folded_.try_emplace(&reading, stack.frames().size(), true);
    if (!is_new) return known->second;
    for (const OutlineRow& row : outline_stack(stack.frames(), reading, view_)) {
      if (row.kind == OutlineRow::Kind::frame) known->second[row.frame] = false;
    }
    return known->second;
  }

  void value(const Stack& stack) { frames(stack, folded_frames(stack)); }

  void frames(const Stack& stack, const std::vector<bool>& which_folded) {
    auto folded = which_folded.begin();
    json_.open('[');
    for (const Frame& frame : stack.frames()) {
      json_.new_line();
      json_.open('{');
      json_fields(frame, [&](std::string_view name, const auto& member, Written written) {
        if (name == "line" && frame.line == 0) return field(name, std::optional<int>());
        field(name, member, written);
      });
      field("folded", *folded++);
      json_.close('}');
    }
    json_.close(']');
  }

  void value(const Task& task) { unfolded(task, task.stack); }
  void value(const Work& work) { unfolded(work, work.stack); }
  void value(const Profile& profile) { unfolded(profile, profile.frames); }

  // The rules fold only the frames of threads.
  template <class T>
  void unfolded(const T& owner, const Stack& stack) {
    const std::vector<bool> none_folded(stack.frames().size());
    json_.new_line();
    json_.open('{');
    json_fields(owner, [&](std::string_view name, const auto& member, Written written) {
      if (name != "frames") return field(name, member, written);
      json_.key(name);
      frames(stack, none_folded);
    });
    json_.close('}');
  }

  void value(ThreadRef ref) {
    json_.open('{');
    field("process", static_cast<int64_t>(ref.process));
    field("pid", report_.process(ref).pid);
    field("tid", report_.thread(ref).tid);
    field("number", report_.thread(ref).number);
    json_.close('}');
  }

  void value(const Group& group) {
    const bool idle = !group.idle_in.empty();
    json_.new_line();
    json_.open('{');
    field("label",
          idle ? group.idle_in.str() + ", idle" : thread_whereabouts(report_, group.threads.front()));
    field("idle", idle);
    field("threads", group.threads);
    json_.close('}');
  }

  void value(const Assumption& assumption) {
    json_.open('{');
    field("kind", assumption.kind);
    field("threads", assumption.threads);
    json_.close('}');
  }

  void actor(std::string_view key, ActorId id) {
    const Actor& actor = report_.graph[id];
    const Process& process = report_.snapshot.processes[actor.process];
    json_.key(key);
    json_.open('{');
    field("id", static_cast<int64_t>(id));
    field("kind", actor.kind);
    field("process", static_cast<int64_t>(actor.process));
    field("pid", process.pid);
    switch (actor.kind) {
      case ActorKind::thread:
        field("tid", report_.thread(actor.thread()).tid);
        field("number", report_.thread(actor.thread()).number);
        field("rank", process.rank, Written::if_set);
        break;
      case ActorKind::task:
        field("name", report_.task(actor).name);
        field("address", report_.task(actor).address);
        break;
      case ActorKind::lock:
        field("name", report_.task(actor).lock->name);
        field("address", report_.task(actor).lock->address);
        break;
      case ActorKind::future: field("address", process.futures[actor.index].address); break;
      case ActorKind::pool:
        field("name", process.pools[actor.index].name);
        field("address", process.pools[actor.index].address);
        break;
      case ActorKind::collective: {
        const CollectiveWait& wait = *rank_led_by(report_, actor.thread())->collective;
        field("name", wait.name);
        field("group", wait.group != nullptr ? wait.group->name : Text());
        break;
      }
      case ActorKind::rank: field("rank", report_.job->ranks[actor.index].rank); break;
      case ActorKind::work:
        field("name", report_.job->open_works[actor.index].work->name);
        field("group", report_.job->open_works[actor.index].group->name);
        break;
      default: break;
    }
    json_.close('}');
  }

  void value(const WaitEdge& edge) {
    json_.new_line();
    json_.open('{');
    actor("from", edge.from);
    actor("to", edge.to);
    field("needs_all", report_.graph[edge.from].needs_all);
    field("binds", edge.binds);
    field("certainty", edge.certainty);
    json_.close('}');
  }

  void value(const Finding& finding) {
    json_.new_line();
    json_.open('{');
    field("kind", finding.kind);
    field("certainty", finding.certainty);
    field("summary", finding.summary);
    field("evidence", finding.evidence);
    field("remedy", finding.remedy, Written::if_set);
    field("threads", finding.threads);
    field("ranks", finding.ranks);
    field("inconclusive", finding.is_inconclusive, Written::if_set);
    field("assumptions", finding.assumptions);
    field("edges", finding.edges);
    json_.close('}');
  }

  const Report& report_;
  const Selection& selection_;
  const View& view_;
  JsonWriter json_;
  ThreadRef current_;
  std::unordered_map<const StackReading*, std::vector<bool>> folded_;
};

}  // namespace

void write_json(const Report& report, const Selection& selection, const View& view, std::ostream& out) {
  JsonPage(report, selection, view, out).write();
}

}  // namespace unknot
