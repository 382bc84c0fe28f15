// How a report names the actors of its wait graph, and says what they wait for. The results still need
// `printable`.
#pragma once

#include <span>
#include <string>

#include "core/reading/report.h"

namespace unknot {

// Threads and tasks run code. The other actors only stand between them.
inline bool runs_code(const Actor& actor) {
  return actor.kind == ActorKind::thread || actor.kind == ActorKind::task;
}

// Of a thread or a task: "Task "load"".
std::string actor_title(const Report& report, ActorId id);

// "load (data.py:12)". Empty if it has no frames.
std::string actor_place(const Report& report, ActorId id, size_t width = SIZE_MAX);

// "waits for Lock cache_lock, held by task "save"". Of all that a task waits for, it names `awaited`.
std::string actor_wait(const Report& report, ActorId id, std::optional<ActorId> awaited);

// A sentence of those three, without its full stop.
std::string actor_sentence(const Report& report, ActorId id, std::optional<ActorId> awaited);

// "Assumed: ..."
std::string assumption_words(const Report& report, const Assumption& assumption);

}  // namespace unknot
