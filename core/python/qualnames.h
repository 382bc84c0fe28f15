// Qualified names up to 3.10, where only function objects have them and frames do not lead to those.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/python/frames.h"
#include "core/python/limits.h"

namespace unknot::python {

// Searches a frame's module for the function or class that defines its code.
class Qualnames {
 public:
  explicit Qualnames(const Objects& objects) : objects_(objects) {}

  // Learns from a module's own frame, whose code holds every definition in the file.
  void learn_from(const PythonStack& stack);
  // Empty if nothing leads to the code.
  Text of(const PythonFrame& frame);

 private:
  void search_module(Address globals);
  void search_function(Address function, Address globals, std::vector<Address>& pending);
  void name_code(Address code, const std::string& qualname);
  bool first_visit(Address object);

  const Objects& objects_;
  std::unordered_map<Address, Text> names_;  // By code object.
  std::unordered_set<Address> searched_modules_;
  std::unordered_set<Address> visited_;
  size_t visits_left_ = limits::objects_searched_for_names;
};

}  // namespace unknot::python
