#include "core/python/bytecode/actions.h"

#include <algorithm>

#include "core/python/bytecode/outputs.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

template <class T>
void add_once(std::vector<T>& list, T value) {
  if (std::ranges::find(list, value) == list.end()) list.push_back(std::move(value));
}

bool is_understood(std::span<const Instruction> instructions, size_t index) {
  constexpr std::array opaque{Operation::other, Operation::setup_with, Operation::enter_with,
                              Operation::store_item, Operation::call_unpacking};
  constexpr std::array calls{Operation::call, Operation::call_with_keywords, Operation::call_function,
                             Operation::call_function_with_keywords};
  const Operation operation = instructions[index].operation;
  // To await a call does what the function does. To await anything else may do anything.
  if (operation == Operation::await)
    return index > 0 && std::ranges::count(calls, instructions[index - 1].operation) > 0;
  return std::ranges::count(opaque, operation) == 0;
}

}  // namespace

bool ActionReader::add(const PythonFrame& frame, const InstructionSet& region, Address interpreter,
                       CodeActions& actions) {
  const Bytecode* bytecode = bytecode_.of(*frame.code);
  if (bytecode == nullptr) return false;
  sys_ = objects_.pointer(interpreter, objects_.layout.interpreter_sys);
  builtins_ = objects_.pointer(frame.address, objects_.layout.frame_builtins);
  return add_body({*bytecode, region, resolver_.scope_of(frame)}, actions);
}

bool ActionReader::add_body(const Body& body, CodeActions& actions) {
  const auto& [instructions, flow, operands] = body.bytecode;
  if (std::count(body.region.begin(), body.region.end(), true) > limits::understood_instructions)
    return false;
  for (size_t i = 0; i < instructions.size(); ++i) {
    if (body.region[i] && !is_understood(instructions, i)) return false;
  }
  for (size_t i = 0; i < instructions.size(); ++i) {
    if (body.region[i] && !runs_no_code(body, i)) return false;
  }
  return std::ranges::all_of(operands.assignments,
                             [&](const Assignment& each) {
                               return !body.region[each.instruction] || is_plain_assignment(body, each);
                             }) &&
         std::ranges::all_of(operands.calls, [&](const CallSite& each) {
           return !body.region[each.instruction] || add_call(body, each, actions);
         });
}

// The operators and conversions of a built-in type run no Python code. A term without an object is the result
// of operations that are checked themselves.
bool ActionReader::is_plain(const Body& body, TermId term) {
  const Type* type = types_.of(resolve(body, term));
  return type == nullptr ||
         (type->kind != Kind::generator && !objects_.has_flag(type->address, TypeFlag::heap_type));
}

bool ActionReader::runs_no_code(const Body& body, size_t instruction) {
  const Operands& operands = body.bytecode.operands;
  const TermId id = operands.values[instruction];
  const Term& term = operands.terms[id];
  switch (body.bytecode.instructions[instruction].operation) {
    case Operation::load_attribute:
    case Operation::load_method:
      // What is neither stored nor a method is computed by a property.
      return term.kind == Term::Kind::attribute && (resolve(body, id) || is_plain(body, term.parts[0]) ||
                                                    method_of(resolve(body, term.parts[0]), term.name));
    case Operation::load_item:
    case Operation::compute:
      return std::ranges::all_of(term.parts, [&](TermId part) { return is_plain(body, part); });
    case Operation::branch:
    case Operation::branch_or_pop: return is_plain(body, id);
    default: return true;
  }
}

bool ActionReader::is_plain_assignment(const Body& body, const Assignment& assignment) {
  const Operation operation = body.bytecode.instructions[assignment.instruction].operation;
  if (body.depth > 0 && operation != Operation::store_local) return false;
  if (operation == Operation::store_attribute && !resolve(body, assignment.target)) return false;
  // To drop the last reference to an object that holds others may close a pipe.
  if (objects_.is(resolve(body, assignment.target), TypeFlag::has_gc)) return false;
  return is_plain(body, assignment.target) && is_plain(body, assignment.value);
}

bool ActionReader::add_call(const Body& body, const CallSite& site, CodeActions& actions) {
  if (++calls_resolved_ > limits::calls_resolved) return false;
  const Operands& operands = body.bytecode.operands;
  const auto is_reassigned = [&](TermId term) {
    return std::ranges::any_of(operands.assignments, [&](const Assignment& each) {
      return body.region[each.instruction] && operands.contains(term, each.target);
    });
  };
  const auto callee = is_reassigned(site.function) ? std::nullopt : callee_of(body, site.function);
  if (!callee) return false;

  std::optional<Address> file;
  const size_t positional = site.arguments.size() - site.keywords.size();
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    const TermId argument = site.arguments[i];
    if (callee->name == "builtins.print" && i >= positional && site.keywords[i - positional] == "file") {
      file = is_reassigned(argument) ? Address() : resolve(body, argument);
    } else if (!is_plain(body, argument)) {
      return false;
    }
  }
  if (!add_outputs(*callee, file, actions)) return false;
  add_once(actions.calls, {Text(callee->name), follow(*callee, body.depth + 1, actions)});
  return true;
}

bool ActionReader::add_outputs(const Callee& callee, std::optional<Address> file_argument,
                               CodeActions& actions) {
  std::optional<std::vector<Address>> files(std::in_place);
  if (callee.name == "builtins.print") {
    files->push_back(file_argument ? *file_argument : resolver_.entry(sys_, "stdout"));
  } else if (callee.name.starts_with("_io.")) {
    files->push_back(callee.receiver);
  } else if (callee.name.starts_with("logging.")) {
    const Address module = objects_.pointer(callee.function, objects_.layout.function_globals);
    const Address logger = callee.receiver ? callee.receiver : resolver_.entry(module, "root");
    files = files_of_logger(types_, logger, resolver_.entry(sys_, "stderr"));
  }
  return files && std::ranges::all_of(*files, [&](Address file) {
           const auto descriptor = descriptor_of_file(types_, file);
           if (descriptor) add_once(actions.outputs, {*descriptor});
           return descriptor.has_value();
         });
}

// The callee knows its receiver, its closure and its globals. Its other arguments are plain, and unknown.
std::optional<std::vector<Text>> ActionReader::follow(const Callee& callee, int depth, CodeActions& actions) {
  if (!callee.function || depth > limits::followed_calls) return std::nullopt;
  const Layout& layout = objects_.layout;
  const auto code = codes_.read(objects_.pointer(callee.function, layout.function_code));
  const Bytecode* bytecode = code ? bytecode_.of(*code) : nullptr;
  if (bytecode == nullptr) return std::nullopt;

  Scope scope{std::vector<Address>(locals_.layout_of(*code).variables.size()),
              {objects_.pointer(callee.function, layout.function_globals), builtins_}};
  const auto closure =
      objects_.tuple_items(objects_.pointer(callee.function, layout.function_closure), scope.slots.size());
  if (callee.receiver && !scope.slots.empty()) scope.slots.front() = callee.receiver;
  std::ranges::transform(closure, scope.slots.end() - std::ssize(closure),
                         [&](Address cell) { return objects_.pointer(cell, layout.cell_content); });
  const InstructionSet whole = bytecode->flow.reachable_from({0});
  CodeActions inner;
  if (!add_body({*bytecode, whole, std::move(scope), depth}, inner)) return std::nullopt;

  for (const TextOutput& output : inner.outputs) add_once(actions.outputs, output);
  std::vector<Text> callees;
  for (const ResolvedCall& call : inner.calls) {
    for (const Text function : call.callees.value_or(std::vector{call.function})) add_once(callees, function);
  }
  return callees;
}

std::optional<ActionReader::Callee> ActionReader::callee_of(const Body& body, TermId function) {
  const Operands& operands = body.bytecode.operands;
  const Term& term = operands.terms[function];
  if (auto callee = callable(resolve(body, function))) return callee;
  if (term.kind != Term::Kind::attribute) return std::nullopt;
  const Term& owner = operands.terms[term.parts[0]];
  if (owner.kind != Term::Kind::call) return method_of(resolve(body, term.parts[0]), term.name);
  const auto maker = callee_of(body, owner.parts[0]);
  return maker ? std::optional(Callee{maker->name + "()." + term.name}) : std::nullopt;
}

std::optional<ActionReader::Callee> ActionReader::method_of(Address object, const std::string& name) {
  const bool is_class = types_.is(object, Kind::type);
  const Type* type = is_class ? types_.at(object) : types_.of(object);
  if (type == nullptr || (!is_class && types_.own_attribute(object, name))) return std::nullopt;
  const Address found = types_.class_attribute(*type, name);
  if (types_.is(found, Kind::function)) return python_function(found, is_class ? Address() : object);
  // From 3.12 on, built-in types keep their dicts in the interpreter. Nobody can change them.
  const std::string kind = objects_.type_name(found);
  const bool is_native = found ? kind.ends_with("method_descriptor") || kind == "instancemethod"
                               : !objects_.has_flag(type->address, TypeFlag::heap_type);
  return is_native ? std::optional(Callee{type->full_name + "." + name, {}, object}) : std::nullopt;
}

std::optional<ActionReader::Callee> ActionReader::callable(Address object) {
  const Layout& layout = objects_.layout;
  const Address receiver = resolver_.receiver_of(object);
  if (types_.is(object, Kind::method)) object = objects_.pointer(object, layout.method_function);
  if (types_.is(object, Kind::function)) return python_function(object, receiver);
  if (const Type* type = types_.is(object, Kind::type) ? types_.at(object) : nullptr) {
    return Callee{type->full_name.find('.') == std::string::npos ? "builtins." + type->full_name
                                                                 : type->full_name};
  }
  const Type* owner = types_.is(receiver, Kind::type) ? types_.at(receiver) : types_.of(receiver);
  if (!types_.is(object, Kind::builtin_function) || owner == nullptr) return std::nullopt;
  const Address name =
      objects_.pointer(objects_.pointer(object, layout.builtin_definition), layout.builtin_name);
  const std::string prefix = owner->kind == Kind::module
                                 ? objects_.text(resolver_.attribute(receiver, "__name__")).value_or("")
                                 : owner->full_name;
  return Callee{
      prefix + "." + objects_.memory.read_c_string(name, limits::name_length).value_or(""), {}, receiver};
}

// The globals tell the module, since a decorator copies __module__ from the function that it wraps.
ActionReader::Callee ActionReader::python_function(Address function, Address receiver) {
  const Layout& layout = objects_.layout;
  const Address module = resolver_.entry(objects_.pointer(function, layout.function_globals), "__name__");
  const Address name = objects_.pointer(function, layout.function_qualname);
  return {objects_.text(module).value_or("") + "." + objects_.text(name).value_or(""), function, receiver};
}

}  // namespace unknot::python
