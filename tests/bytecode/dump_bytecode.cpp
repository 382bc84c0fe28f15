// Shows the tests what the bytecode reader makes of a live process. Usage: dump_bytecode PID MINOR
// FREE_THREADED Each line of input is "code ADDRESS", "loop GENERATOR" or "locks GENERATOR LOCK", and gets
// one line of JSON.
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "core/python/bytecode/lock_calls.h"
#include "core/python/bytecode/loops.h"
#include "core/python/tasks/coroutines.h"
#include "core/target/page_cache.h"
#include "system/proc_system.h"

namespace unknot::python {
namespace {

using Json = nlohmann::json;

// "a.b.c", or empty for any other kind of expression.
std::string dotted_name(const Operands& operands, TermId id) {
  const Term& term = operands.terms[id];
  if (term.kind == Term::Kind::local || term.kind == Term::Kind::global) return term.name;
  const std::string base = term.kind == Term::Kind::attribute ? dotted_name(operands, term.parts[0]) : "";
  return base.empty() ? "" : base + "." + term.name;
}

Json describe(const Bytecode& bytecode) {
  const auto offset = [&](std::optional<size_t> index) {
    return index ? Json(bytecode.instructions[*index].offset) : Json();
  };
  Json result{{"instructions", Json::array()}, {"calls", Json::array()}};
  for (const Instruction& each : bytecode.instructions) {
    result["instructions"].push_back(
        {each.offset, each.opcode->name, each.argument, offset(each.target), offset(each.handler)});
  }
  for (const CallSite& call : bytecode.operands.calls)
    result["calls"].push_back(Json::array({dotted_name(bytecode.operands, call.function), call.keywords}));
  return result;
}

Json describe(LockCalls& calls, LoopReader& loops, const PythonFrame& frame, Address lock) {
  Json held;
  for (const OpenAcquisition& open : calls.open_in(frame)) {
    if (open.lock == lock) held = open.line;
  }
  return {{"held", held},
          {"may_have_released", calls.may_have_released(lock, frame)},
          {"may_release", calls.may_release(lock, frame)},
          {"loops", loops.loop_around(frame, Address()).has_value()}};
}

Json describe(const PythonLoop& loop) {
  constexpr std::array updates{"replaced", "counted", "accumulated"};
  Json result{{"calls", nullptr}, {"has_exit", loop.has_exit}, {"variables", Json::object()}};
  const CodeActions actions = loop.actions.value_or(CodeActions());
  std::set<std::string> calls;
  for (const ResolvedCall& call : actions.calls) calls.insert(call.function.str());
  if (loop.actions) result["calls"] = calls;
  for (const LoopVariable& each : loop.variables) {
    result["variables"][each.name.str()] = std::string(updates[static_cast<size_t>(each.update)]) +
                                           (each.tested ? " tested" : "") +
                                           (each.value ? " " + std::to_string(*each.value) : "");
  }
  return result;
}

void answer(const Objects& objects) {
  Types types(objects);
  Locals locals(objects);
  CodeReader codes(objects);
  BytecodeReader reader(objects, locals);
  LockCalls calls(types, locals);
  LoopReader loops(types, locals);
  std::string question;
  for (uint64_t address = 0, lock = 0; std::cin >> question >> address;) {
    if (question == "code") {
      const Bytecode* bytecode = reader.of(*codes.read(Address(address)));
      std::cout << (bytecode != nullptr ? describe(*bytecode) : Json()) << '\n';
      continue;
    }
    const PythonFrame frame = read_frame(objects, codes, generator_frame(objects, Address(address))).value();
    if (question == "loop") {
      const auto loop = loops.loop_around(frame, Address());
      std::cout << (loop ? describe(*loop) : Json()) << '\n';
    } else if (std::cin >> lock) {
      std::cout << describe(calls, loops, frame, Address(lock)) << '\n';
    }
  }
}

}  // namespace
}  // namespace unknot::python

int main(int count, char** words) {
  if (count != 4) return 2;
  const auto layout = unknot::python::builtin_layout(std::stoi(words[2]), std::stoi(words[3]) != 0);
  if (!layout) return 2;
  const auto process = unknot::ProcSystem().memory_of(std::stoi(words[1]));
  unknot::PageCache memory(*process);
  unknot::python::answer({memory, *layout});
}
