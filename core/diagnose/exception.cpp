#include "core/diagnose/exception.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/scan.h"
#include "core/base/unicode.h"
#include "core/diagnose/clues.h"
#include "core/diagnose/crash_causes.h"
#include "core/diagnose/signal_origin.h"
#include "core/wording/frame_words.h"

namespace unknot {
namespace {

enum class Stage : uint8_t { built, thrown, terminated, panicked, ended_python };

struct Sighting {
  Stage stage = Stage::built;
  Exception exception;
  size_t thrower = 0;  // The first frame outside of the machinery.
};

std::string_view class_of(const Frame& frame) {
  const std::string_view name = frame.function.view();
  return name.substr(0, name.rfind("::"));
}

// An inherited constructor keeps the name of its base's, which it calls.
bool is_constructor(const Clues& clues, size_t frame) {
  if (!clues.means(frame, Meaning::builds_exception)) return false;
  const std::string_view name = unqualified_name(clues.frames()[frame]);
  const std::string_view owner = class_of(clues.frames()[frame]);
  const size_t scope = owner.rfind("::");
  return owner.substr(scope == owner.npos ? 0 : scope + 2) == name ||
         (frame > 0 && unqualified_name(clues.frames()[frame - 1]) == name);
}

// The outermost constructor is the most derived class's.
std::optional<Sighting> read_frames(const Clues& clues) {
  std::optional<Sighting> seen;
  for (size_t i = 0; i < clues.native_depth(); ++i) {
    const bool builds = is_constructor(clues, i);
    if (!builds && !clues.means(i, Meaning::throws)) continue;
    if (!seen) seen = {.stage = builds ? Stage::built : Stage::thrown};
    seen->thrower = i + 1;
    Exception& exception = seen->exception;
    if (builds) exception.type = Text(class_of(clues.frames()[i]));
    if (exception.type.empty()) exception.type = clues.role(i).clue->text;
    if (exception.message.empty()) exception.message = clues.argument(i);
  }
  return seen;
}

// Healthy programs throw and catch all the time, so that counts only where someone has stopped to look.
bool runs_freely(const Report& report, ThreadRef ref) {
  const auto& kernel = report.thread(ref).kernel;
  return report.process(ref).origin == Origin::live && kernel && kernel->state != 't';
}

std::optional<Sighting> sight(const Report& report, ThreadRef ref, const Clues& clues) {
  const std::optional<Exception>& known = report.thread(ref).exception;
  if (known && known->language == FrameKind::python) {
    // Ctrl-C shows where a program hangs.
    if (known->type == "KeyboardInterrupt") return std::nullopt;
    return Sighting{Stage::ended_python, *known};
  }
  std::optional<Sighting> seen = read_frames(clues);
  if (!seen && !known) return std::nullopt;
  if (!seen) seen = {.stage = Stage::thrown};
  if (known && !known->type.empty()) seen->exception.type = known->type;
  if (known && !known->message.empty()) seen->exception.message = known->message;

  const Signal* signal = report.reading(ref).signalled ? &*report.process(ref).signal : nullptr;
  const bool aborts = clues.find(Meaning::aborts) || (signal != nullptr && signal->name == "SIGABRT");
  if (aborts && (known || clues.find(Meaning::terminates))) {
    seen->stage = Stage::terminated;
  } else if (aborts || (signal != nullptr && is_fatal(*signal)) || runs_freely(report, ref) ||
             report.reading(ref).blocked) {
    return std::nullopt;
  }
  if (seen->exception.type == Exception::rust_panic) seen->stage = Stage::panicked;
  return seen;
}

struct StageWords {
  std::string_view verb;
  std::string_view remedy;
};

StageWords words_for(Stage stage) {
  constexpr std::string_view may_be_caught =
      "The program may yet catch it. If it does not, the type and the message say what to fix.";
  switch (stage) {
    case Stage::built: return {"is being built", may_be_caught};
    case Stage::thrown: return {"is thrown", may_be_caught};
    case Stage::terminated:
      return {"reached std::terminate",
              "Catch it before it leaves a thread's function, a destructor, a noexcept function or C code."};
    case Stage::panicked:
      return {"began", "Fix what the message names, in the Rust code or in the input that it was given."};
    case Stage::ended_python: break;
  }
  return {"was raised", "Fix what the message names, or catch the exception."};
}

Finding describe(const Report& report, ThreadRef ref, const Clues& clues, const Sighting& seen) {
  const auto& [language, type, message] = seen.exception;
  const auto [verb, remedy] = words_for(seen.stage);
  const auto& known = report.thread(ref).exception;
  const bool was_read = known && !known->type.empty();
  Finding finding{.kind = FindingKind::exception,
                  .certainty = was_read ? Certainty::proven : Certainty::likely,
                  .remedy = std::string(remedy),
                  .threads = {ref}};
  const std::string name = type.empty() ? "a C++ exception" : type.str();
  const std::string brief = headline(message);
  finding.summary = fmt::format("{} {} in {}{}{}", name, verb, clues.place(seen.thrower), clues.step(),
                                brief.empty() ? "" : ": " + brief);
  const PoolRule* pool = report.reading(ref).stack->member_of;
  finding.evidence.push_back(fmt::format("It is in {}{}.", thread_in_words(report, ref),
                                         pool == nullptr ? "" : ", one of the " + pool->name.str()));
  if (pool != nullptr && pool->backend)
    finding.remedy =
        "That thread serves collectives. Check that all ranks call the same ones, on tensors of equal size.";
  add_message_meaning(report, ref, name + ": " + message, finding);
  if (brief != printable(message)) finding.evidence.push_back("Its whole message: " + message);
  if (!was_read && seen.thrower > 0)
    finding.evidence.push_back(fmt::format("That is inferred from {}.", clues.named(seen.thrower - 1)));
  clues.add_python_line(finding.evidence);
  return finding;
}

// Of a log's tracebacks, the last chain is the one that ended the program, and its first exception is the
// root.
void put_roots_first(const Report& report, std::span<Finding> findings) {
  const auto thread_of = [&](const Finding& finding) -> const Thread& {
    return report.thread(finding.threads.front());
  };
  const auto is_traceback = [&](const Finding& finding) {
    return thread_of(finding).exception && thread_of(finding).exception->language == FrameKind::python;
  };
  if (!std::ranges::all_of(findings, is_traceback)) return;
  for (auto root = findings.begin(); root != findings.end();) {
    const auto end = std::find_if(root + 1, findings.end(),
                                  [&](const Finding& finding) { return !thread_of(finding).chained; });
    if (end - root > 1) root->evidence.push_back("It led to this, the last of the chain: " + end[-1].summary);
    std::reverse(root, end);
    root = end;
  }
  std::ranges::reverse(findings);
}

}  // namespace

std::vector<Finding> find_exceptions(const Report& report) {
  std::vector<Finding> findings;
  for (ThreadRef ref; ref.process < report.readings.size(); ++ref.process) {
    const auto first = std::ssize(findings);
    for (ref.thread = 0; ref.thread < report.readings[ref.process].size(); ++ref.thread) {
      const Clues clues(report, ref, interrupted_frame(report, ref));
      if (const auto seen = sight(report, ref, clues))
        findings.push_back(describe(report, ref, clues, *seen));
    }
    put_roots_first(report, std::span(findings).subspan(static_cast<size_t>(first)));
  }
  return findings;
}

}  // namespace unknot
