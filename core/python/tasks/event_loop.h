// What an event loop is going to do: the objects that its ready callbacks and its timers act on.
#pragma once

#include <optional>
#include <unordered_set>

#include "core/python/interpreters.h"
#include "core/python/values/types.h"

namespace unknot::python {

struct EventLoop {
  std::optional<uint64_t> thread_ident;  // While it runs.
  std::unordered_set<Address> about_to_run;
  // Nothing for a loop that keeps its timers in C, as uvloop does.
  std::optional<std::unordered_set<Address>> timed;
  std::vector<Address> ready_callbacks;
  // Of a loop that is written in C, in place of `thread_ident`: while it runs, that is one of these.
  std::vector<Address> members;

  // The state of the thread that runs it, or null.
  Address thread_state(const Interpreters& interpreters) const;
};

EventLoop read_event_loop(Types& types, Address loop);

// What a function's cells hold. Nothing for any other object.
std::vector<Address> closure_of(Types& types, Address function);

}  // namespace unknot::python
