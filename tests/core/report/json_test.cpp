// The JSON form: its contract, and that reading it back loses nothing.
#include "core/snapshot/json.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/snapshot/json_fields.h"
#include "tests/core/report/shown.h"

namespace unknot {
namespace {

Result<Snapshot> read(const std::string& text) {
  std::istringstream in(text);
  return read_snapshot_json(in);
}

// Every field is set, and every text is `word`.
Snapshot snapshot_full_of(const std::string& word) {
  const Text text(word);
  const std::vector<Variable> variables{{text, "\"" + word + "\""}, {text, "2"}};
  const Frame inner{.inlined = true,
                    .line = 3,
                    .function = text,
                    .symbol = text,
                    .module = text,
                    .file = text,
                    .module_offset = UINT64_MAX,
                    .variables = variables};
  const Frame outer{.kind = FrameKind::python,
                    .after_gap = true,
                    .function = text,
                    .qualname = text,
                    .file = text,
                    .source = text,
                    .variables = variables};
  const KernelState kernel{'D', text, SystemCall{202, {1, 2, 3, 4, 5, UINT64_MAX}}, 0.1, 7};
  const Thread thread{.tid = 5,
                      .number = 1,
                      .name = text,
                      .holds_gil = false,
                      .collecting_garbage = true,
                      .stack = Stack({inner, {.signal_trampoline = true}, outer, {.eval_loop = true}}),
                      .end = StackEnd::broken,
                      .end_reason = text,
                      .kernel = kernel,
                      .exception = Exception{FrameKind::python, text, word}};
  const Process process{.origin = Origin::core,
                        .pid = 5,
                        .parent = 1,
                        .host = text,
                        .rank = 0,
                        .command = word,
                        .python = text,
                        .free_threaded = true,
                        .interpreter_module = text,
                        .all_threads = false,
                        .signal = Signal{text, -6, Address(0), 9, 5, 1, text},
                        .threads = {thread, Thread{}}};
  return {.processes = {process}, .warnings = {word}};
}

const std::string minimal =
    R"({"format": "unknot/1", "processes": [{"pid": 7, "threads": [{"tid": 7, "frames": [{"kind": "python", "function": "größe"}]}]}]})";

struct AnyMember {
  template <class T>
  operator T() const {
    return {};
  }
};

template <class Struct, class... Members>
constexpr size_t member_count() {
  if constexpr (requires { Struct{Members{}..., AnyMember{}}; }) {
    return member_count<Struct, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

}  // namespace

TEMPLATE_TEST_CASE("every member of a snapshot has a JSON field", "", Frame, Thread, Process, Signal,
                   KernelState, SystemCall, Exception, Wait, Releaser, Sample, Membership, ProcessGroup,
                   MissingFile, Host, Task, Future, WorkerPool, PythonLoop) {
  TestType object;
  std::set<const void*> described;
  json_fields(object, [&](std::string_view, const auto& member, Written) { described.insert(&member); });
  CHECK(described.size() == member_count<TestType>());
}

TEST_CASE("the JSON has the contract's fields, with null for what is unknown") {
  const auto json = nlohmann::json::parse(
      shown(snapshot_of({thread_with({native("f(int)"), native("pybind11::g"), python("A.b", "", 0)}),
                         thread_with({native("", "libgomp.so.1")})}),
            {.json = true}));
  CHECK(json["format"] == "unknot/1");
  const auto& process = json["processes"][0];
  for (const char* key : {"host", "rank", "python"}) CHECK(process.at(key).is_null());
  for (const char* key : {"number", "name", "holds_gil"}) CHECK(process["threads"][0].at(key).is_null());
  CHECK(process["threads"][0]["frames"] == R"json([
    {"kind": "native", "function": "f", "symbol": "f(int)", "module": "libapp.so", "file": null, "line": null, "folded": false},
    {"kind": "native", "function": "pybind11::g", "symbol": "pybind11::g", "module": "libapp.so", "file": null, "line": null, "folded": true},
    {"kind": "python", "function": "b", "qualname": "A.b", "file": null, "line": null, "folded": false}])json"_json);
  REQUIRE(json["groups"].size() == 2);
  CHECK(json["groups"][1]["label"] == "OpenMP workers, idle");
  CHECK(json["groups"][1]["threads"] == R"([{"process": 0, "pid": 100, "tid": 101, "number": null}])"_json);
  CHECK(json["findings"].is_array());
  CHECK(json["warnings"].is_array());
}

TEST_CASE("a saved report gives the same pages, and no page carries a control character") {
  const std::string word = GENERATE(as<std::string>(), "größe", "\x1b[2J\r\x7f\xc2\x9b", "a\xff\\\"\xe8\xae",
                                    std::string("a\0b", 3));
  const Snapshot original = snapshot_full_of(word);
  const std::string saved = shown(original, {.json = true});
  CHECK(nlohmann::json::accept(saved));
  const Snapshot copy = read(saved).value();
  for (const View& view : {View{}, View{.page = Page::stacks}, View{.page = Page::threads},
                           View{.full = true}, View{.json = true}}) {
    const std::string text = shown(original, view);
    CHECK(shown(copy, view) == text);
    CHECK(text.find_first_of(std::string("\x1b\r\x7f\x9b\xff\0", 6)) == text.npos);
  }
}

TEST_CASE("reading back restores the values themselves") {
  const Process original = snapshot_full_of("größe\n").processes[0];
  const Process copy = read(shown({.processes = {original}}, {.json = true})).value().processes.at(0);
  CHECK(copy.signal == original.signal);
  CHECK(copy.threads.at(0).kernel == original.threads[0].kernel);
  CHECK(copy.threads.at(0).exception == original.threads[0].exception);
  CHECK(std::ranges::equal(copy.threads.at(0).stack.frames(), original.threads[0].stack.frames()));
}

TEST_CASE("equal stacks are read into one copy, also from reports in a row") {
  const Snapshot snapshot = read(minimal + "\n" + minimal).value();
  REQUIRE(snapshot.processes.size() == 2);
  CHECK(snapshot.processes[0].threads[0].stack.identity() ==
        snapshot.processes[1].threads[0].stack.identity());
}

TEST_CASE("a stack is known again by its whole text, wherever in the input it lies") {
  // Their texts start alike, and the longest is more than the reader looks ahead.
  const std::vector<size_t> depths{40, 0, 41, 1, 40, 9000, 39};
  const int indent = GENERATE(-1, 2);
  nlohmann::json threads;
  for (const size_t depth : depths) {
    const nlohmann::json frame{{"function", "operator[]"}, {"symbol", "\"]" + std::string(60, 's')}};
    threads.push_back({{"frames", std::vector(depth, frame)}, {"tid", depth}});
  }
  const std::string text =
      nlohmann::json{{"format", "unknot/1"}, {"processes", {{{"threads", threads}}}}}.dump(indent) + "\n";
  SnapshotReader reader;
  std::istringstream one(text);
  const Process first = reader.read(one).value().processes.at(0);
  std::istringstream several(text + text + text);
  const Snapshot later = reader.read(several).value();
  REQUIRE(later.processes.size() == 3);
  for (const Process& process : later.processes) {
    for (size_t i = 0; i < depths.size(); ++i) {
      const Thread& thread = process.threads.at(i);
      CHECK(thread.tid == static_cast<ThreadId>(depths[i]));
      CHECK(thread.stack.frames().size() == depths[i]);
      CHECK(thread.stack.identity() == first.threads.at(i).stack.identity());
    }
  }
}

TEST_CASE("damage is found in a stack that was read before, and after one") {
  const auto cause = [](SnapshotReader& reader, const std::string& text) {
    std::istringstream in(text);
    const auto snapshot = reader.read(in);
    return snapshot ? "" : snapshot.error().cause;
  };
  SnapshotReader reader;
  const std::string wrong =
      R"({"format": "unknot/1", "processes": [{"threads": [{"frames": [{"line": "7"}]}]}]})";
  for (int time = 0; time < 2; ++time) CHECK_THAT(cause(reader, wrong), Contains("frames[0].line"));
  CHECK(cause(reader, minimal).empty());
  for (size_t length = minimal.size() - 8; length < minimal.size(); ++length)
    CHECK_THAT(cause(reader, minimal.substr(0, length)), Contains("at byte " + std::to_string(length)));
}

TEST_CASE("a report is read as people really save it") {
  std::string utf16 = "\xff\xfe";
  for (
      const char16_t unit : std::u16string_view(
          uR"({"format": "unknot/1", "processes": [{"pid": 7, "threads": [{"tid": 7, "frames": [{"kind": "python", "function": "größe"}]}]}]})")) {
    utf16 += {static_cast<char>(unit), '\0'};
  }
  const std::string text = GENERATE_COPY(
      "\xef\xbb\xbf" + minimal, utf16,
      "(gdb) p x\r\n{a = 1}\r\n{\"level\": \"info\"}\r\n" + minimal + "\r\n(gdb) quit\r\n{",
      R"({"later": [{"pid": "x"}, null], )" + minimal.substr(1), nlohmann::json::parse(minimal).dump(2));
  CHECK(shown(read(text).value()) == shown(read(minimal).value()));
}

TEST_CASE("a whole number may have a point") {
  CHECK(read(R"({"format": "unknot/1", "processes": [{"pid": 4242.0}]})").value().processes.at(0).pid ==
        4242);
}

TEST_CASE("what is no valid report is refused with its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"", "not a saved report"},
      {R"({"name": "package"})", "not a saved report"},
      {R"({"processes": 3, "format": "unknot/2"})", "has format \"unknot/2\""},
      {R"({"format": "unknot/1"})", "no \"processes\""},
      {R"({"format": "unknot/1", "processes": [{}, {"pid": "7"}]})",
       "processes[1].pid has a value of the wrong type"},
      {R"({"format": "unknot/1", "processes": [{"rank": 99999999999}]})", "processes[0].rank"},
      {R"({"format": "unknot/1", "processes": [{"pid": 7.5}]})", "processes[0].pid has"},
      {R"({"format": "unknot/1", "processes": [null]})", "processes[0] has"},
      {R"({"format": "unknot/1", "processes": [{"threads": {}}]})", "processes[0].threads has"},
      {R"({"format": "unknot/1", "processes": [{"threads": [{"end": "soon"}]}]})", "threads[0].end"},
      {minimal.substr(0, 70), "cut off"},
      {R"({"format": "unknot/1", "x": )" + std::string(100'000, '['), "nested more than 64"},
  }));
  const auto snapshot = read(text);
  REQUIRE_FALSE(snapshot);
  CHECK_THAT(snapshot.error().cause, Contains(cause));
}

}  // namespace unknot
