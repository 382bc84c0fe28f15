// What a frame's code calls an object: a variable, a global, or an attribute of either.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "core/python/limits.h"
#include "core/python/locals.h"

namespace unknot::python {

class References {
 public:
  // The globals of `main_module` name an object in any frame, since that is where scripts keep their locks.
  References(const Objects& objects, Locals& locals, Address main_module = {})
      : objects_(objects), locals_(locals), main_module_(main_module) {}

  // Whether the code uses a global or an attribute of this name.
  bool mentions(const Code& code, Text name) { return names_of(code).contains(name); }

  bool refers_to(Address object, const PythonFrame& frame);

  // Such as "cache_lock", "checking.lock" or "Cache._lock"; empty if nothing refers to `object`.
  // A name that means the same in every thread comes before a local variable's.
  Text name_of(Address object, std::span<const PythonFrame> frames);

 private:
  using Members = std::unordered_map<Address, Address>;  // The key of each value.

  const std::unordered_set<Text>& names_of(const Code& code);
  const Members& members_of(Address holder);
  std::string member_name(Address holder, Address value);
  std::string name_inside(Address object, const NamedValue& holder, Address globals);
  const std::vector<NamedValue>& globals_used_by(const PythonFrame& frame);
  std::vector<NamedValue> variables_of(const PythonFrame& frame);
  std::string shared_name(Address object, const PythonFrame& frame, std::span<const NamedValue> variables);

  const Objects& objects_;
  Locals& locals_;
  Address main_module_;
  std::unordered_map<Address, std::unordered_set<Text>> names_;        // By code object.
  std::unordered_map<Address, std::vector<NamedValue>> used_globals_;  // By code object.
  std::unordered_map<Address, Members> members_;
  size_t members_left_ = limits::objects_searched_for_names;
};

}  // namespace unknot::python
