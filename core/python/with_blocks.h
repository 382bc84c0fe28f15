// The `with` statements that a frame is inside. Each keeps its manager's __exit__ on the value stack.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "core/python/locals.h"

namespace unknot::python {

// The depth of the value stack in the innermost `try` or `with` around an instruction, by the exception table
// of 3.11 and later. 0 if there is none.
size_t handler_depth(std::string_view exception_table, int64_t offset);

struct EnteredManager {
  Address object;
  PythonFrame frame;  // The one with the statement. A suspended generator's has the offset -1.
};

// Valid for one stop of the target.
class WithBlocks {
 public:
  WithBlocks(const Objects& objects, Locals& locals) : objects_(objects), locals_(locals), codes_(objects) {}

  // Those whose __enter__ has returned, with those that a generator behind @contextmanager has entered.
  std::vector<EnteredManager> entered_by(const PythonFrame& frame);
  // The same for a coroutine that awaits. It may still be entering the last of them.
  std::vector<EnteredManager> entered_by_suspended(const PythonFrame& frame);
  // The suspended frames of the generators behind those of its managers that @contextmanager has made.
  std::vector<PythonFrame> generators_entered_by(const PythonFrame& frame);

 private:
  std::optional<PythonFrame> generator_behind(Address manager);
  std::vector<EnteredManager> managers_below(const PythonFrame& frame, size_t depth);
  size_t protected_depth(const PythonFrame& frame);
  void add_managers(const PythonFrame& frame, size_t depth, std::vector<EnteredManager>& managers);
  Address manager_at(const PythonFrame& frame, size_t depth);
  bool is_exit_function(Address function) const;

  const Objects& objects_;
  Locals& locals_;
  CodeReader codes_;
  std::map<std::pair<Address, int64_t>, size_t> handler_depths_;  // By code and offset.
};

}  // namespace unknot::python
