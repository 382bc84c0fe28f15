// The object that an expression of a function stands for now, found by reading memory alone.
#pragma once

#include <map>
#include <tuple>

#include "core/python/bytecode/expressions.h"
#include "core/python/values/types.h"

namespace unknot::python {

// Where a function finds its variables.
struct Scope {
  std::vector<Address> slots;  // With cells unwrapped. Null for what is unbound or unknown.
  std::vector<Address> dicts;  // In the order of lookup.
};

// Nothing for any other object, and for an int that needs more than 18 digits.
std::optional<int64_t> small_integer(const Objects& objects, Address object);

// Each gives null where Python would have to run code, or would fail. Valid for one stop of the target.
class TermResolver {
 public:
  TermResolver(Types& types, Locals& locals) : types_(types), objects_(types.objects), locals_(locals) {}

  Scope scope_of(const PythonFrame& frame);
  Address resolve(const Operands& operands, TermId id, const Scope& scope);
  // A method has no object until it is looked up, so that gives null too.
  Address attribute(Address object, const std::string& name);
  Address entry(Address dict, const std::string& name);
  // The object that a method is bound to.
  Address receiver_of(Address method);

 private:
  // The key is an int, or else that very object.
  Address entry_by_value(Address dict, std::optional<int64_t> number, Address key);
  Address item(const Operands& operands, const Term& term, const Scope& scope);

  Types& types_;
  const Objects& objects_;
  Locals& locals_;
  std::map<std::pair<Address, std::string>, Address> attributes_;
  std::map<std::pair<Address, std::string>, Address> entries_;
  std::map<std::tuple<Address, std::optional<int64_t>, Address>, Address> entries_by_value_;
};

}  // namespace unknot::python
