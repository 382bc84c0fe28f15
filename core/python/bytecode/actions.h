// All that a part of a function can do. It takes positive proof: whatever is not understood gives no answer.
#pragma once

#include "core/python/bytecode/bytecode.h"
#include "core/python/bytecode/scope.h"
#include "core/snapshot/loop.h"

namespace unknot::limits {
inline constexpr int followed_calls = 3;                  // In depth.
inline constexpr int64_t understood_instructions = 2000;  // Of one loop or function.
inline constexpr size_t calls_resolved = 100'000;         // In one stop.
}  // namespace unknot::limits

namespace unknot::python {

// Valid for one stop of the target.
class ActionReader {
 public:
  ActionReader(Types& types, Locals& locals, BytecodeReader& bytecode, TermResolver& resolver)
      : types_(types),
        objects_(types.objects),
        locals_(locals),
        bytecode_(bytecode),
        resolver_(resolver),
        codes_(objects_) {}

  // Adds those of `region`, a part of the frame's code. False if it may do more. Outputs get only a
  // descriptor.
  bool add(const PythonFrame& frame, const InstructionSet& region, Address interpreter, CodeActions& actions);

 private:
  struct Body {
    const Bytecode& bytecode;
    const InstructionSet& region;
    Scope scope;
    int depth = 0;  // Of calls, from the frame.
  };
  struct Callee {
    std::string name;
    Address function;  // Null unless it is written in Python.
    Address receiver;
  };

  bool add_body(const Body& body, CodeActions& actions);
  bool add_call(const Body& body, const CallSite& site, CodeActions& actions);
  bool add_outputs(const Callee& callee, std::optional<Address> file_argument, CodeActions& actions);
  std::optional<std::vector<Text>> follow(const Callee& callee, int depth, CodeActions& actions);

  bool runs_no_code(const Body& body, size_t instruction);
  bool is_plain_assignment(const Body& body, const Assignment& assignment);
  bool is_plain(const Body& body, TermId term);
  Address resolve(const Body& body, TermId term) {
    return resolver_.resolve(body.bytecode.operands, term, body.scope);
  }

  std::optional<Callee> callee_of(const Body& body, TermId function);
  std::optional<Callee> method_of(Address object, const std::string& name);
  std::optional<Callee> callable(Address object);
  Callee python_function(Address function, Address receiver);

  Types& types_;
  const Objects& objects_;
  Locals& locals_;
  BytecodeReader& bytecode_;
  TermResolver& resolver_;
  CodeReader codes_;
  Address sys_;  // The dict of that module.
  Address builtins_;
  size_t calls_resolved_ = 0;
};

}  // namespace unknot::python
