#include "core/reading/stack_reading.h"

#include <algorithm>

namespace unknot {
namespace {

using Frames = std::span<const Frame>;
using Roles = std::vector<FrameRole>;

// A stripped interpreter may carry any name, or none in a pasted text. A program that embeds Python shares
// its module, so only what lies between the interpreter's frames counts as the interpreter's.
void fold_nameless_interpreter_frames(Frames frames, Roles& roles, Text interpreter_module) {
  const auto is_candidate = [&](size_t i) {
    return !is_python(frames[i]) && frames[i].function.empty() && roles[i].glue.empty() &&
           (frames[i].module.empty() || frames[i].module == interpreter_module);
  };
  const auto is_interpreter = [&](size_t i) {
    return is_python(frames[i]) || roles[i].glue == interpreter_glue;
  };
  for (size_t first = 1; first < frames.size(); ++first) {
    if (!is_candidate(first) || !is_interpreter(first - 1)) continue;
    size_t end = first;
    while (end < frames.size() && is_candidate(end)) ++end;
    if (end == frames.size() || !is_interpreter(end)) continue;
    for (; first < end; ++first) roles[first].glue = Text(interpreter_glue);
  }
}

// A wrapper is folded only if the function that it wraps has a frame of its own.
void unfold_lone_wrappers(Frames frames, Roles& roles) {
  std::string_view callee;
  Text callee_symbol;
  for (size_t i = 0; i < frames.size(); ++i) {
    const std::string_view name = frames[i].function.view();
    // gdb leaves the enclosing function out of a lambda's own name.
    const bool both_lambdas = name.find("{lambda") != name.npos && callee.ends_with("{lambda}");
    const bool recurses = frames[i].symbol == callee_symbol && frames[i].symbol.view().starts_with("__pyx_");
    if (roles[i].wrapper && ((name != callee && !both_lambdas) || recurses)) roles[i].glue = {};
    if (!roles[i].glue.empty()) continue;
    callee = name;
    callee_symbol = frames[i].symbol;
  }
}

std::optional<size_t> find_blocking_call(const Roles& roles) {
  std::optional<size_t> call;
  for (size_t i = 0; i < roles.size() && (roles[i].system || roles[i].blocking); ++i) {
    if (roles[i].blocking) call = i;
  }
  return call;
}

// Whatever the rules say, these frames explain the thread's state.
void unfold_what_explains(Frames frames, StackReading& reading) {
  Roles& roles = reading.roles;
  const auto keep = [&](size_t i) {
    if (i < roles.size()) roles[i].keep = true;
  };
  for (size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].after_gap || frames[i].signal_trampoline) keep(i);
    if (frames[i].signal_trampoline) keep(i + 1);
  }
  for (FrameRole& role : roles) {
    if (role.keep) role.glue = {};
  }
  const auto show = [&](size_t i) {
    if (i < roles.size()) roles[i].glue = {};
  };
  show(reading.blocked_in.value_or(0));
  show(static_cast<size_t>(std::ranges::find_if(frames, is_python) - frames.begin()));
  // The built-in that called the system: time_sleep, sock_accept, builtin_input.
  const auto caller =
      static_cast<size_t>(std::ranges::find(roles, false, &FrameRole::system) - roles.begin());
  if (caller == frames.size() || frames[caller].function.empty()) return;
  roles[caller].builtin = roles[caller].glue == interpreter_glue && !roles[caller].eval_loop;
  if (roles[caller].builtin) show(caller);
}

std::vector<const PoolRule*> matching_pools(Frames frames, const Roles& roles, const Rules& rules) {
  std::vector<const Frame*> all;
  std::vector<const Frame*> working;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].signal_trampoline) return {};
    const FrameRole& role = roles[i];
    all.push_back(&frames[i]);
    if (!role.blocking && (role.keep || (role.glue.empty() && !role.system))) working.push_back(&frames[i]);
  }
  std::vector<const PoolRule*> pools;
  for (const PoolRule& pool : rules.pools) {
    if (pool.idle.matches_frames(all, working)) pools.push_back(&pool);
  }
  return pools;
}

// A pool's rule names its workers' loop first, and a thread starts in that.
const PoolRule* pool_of(Frames frames, const Rules& rules) {
  constexpr size_t start_up_frames = 24;
  const Frames outermost = frames.last(std::min(frames.size(), start_up_frames));
  for (const PoolRule& pool : rules.pools) {
    const auto is_loop = [&](const Frame& frame) { return pool.idle.has.front().matches(frame); };
    // A whole library is no such loop: any thread may call it.
    if (!pool.idle.thread.empty() ||
        (pool.idle.has.front().function.empty() && pool.idle.has.front().python.empty()))
      continue;
    if (std::ranges::any_of(outermost, is_loop)) return &pool;
  }
  return nullptr;
}

}  // namespace

size_t StackReader::FrameKeyHash::operator()(const FrameKey& key) const {
  return mix_hash(mix_hash(mix_hash(key.function.hash(), key.long_name.hash()), key.module.hash()),
                  key.file.hash());
}

FrameRole StackReader::role_of(const Frame& frame) {
  const Text long_name = is_python(frame) ? frame.qualname : frame.symbol;
  const auto [known, is_new] =
      known_.try_emplace({frame.kind, frame.function, long_name, frame.module, frame.file});
  FrameRole& role = known->second;
  if (!is_new) return role;
  const auto glue =
      std::ranges::find_if(rules_.glue, [&](const GlueRule& rule) { return rule.frame.matches(frame); });
  if (glue != rules_.glue.end()) role = {.glue = glue->name, .wrapper = glue->wrapper};
  role.keep = any_matches(rules_.keep, frame);
  role.eval_loop = any_matches(rules_.eval_loop, frame);
  role.system = any_matches(rules_.system, frame);
  role.blocking = any_matches(rules_.blocking, frame);
  role.releases_gil = any_matches(rules_.releases_gil, frame);
  role.user = !frame.file.empty() && !role.system && (role.glue.empty() || role.wrapper) &&
              !any_matches(rules_.installed, frame);
  const auto clue =
      std::ranges::find_if(rules_.clues, [&](const Clue& rule) { return rule.frame.matches(frame); });
  if (clue != rules_.clues.end()) role.clue = &*clue;
  return role;
}

StackReading StackReader::read(Frames frames, Text interpreter_module) {
  StackReading reading;
  reading.roles.reserve(frames.size());
  for (const Frame& frame : frames) {
    FrameRole& role = reading.roles.emplace_back(role_of(frame));
    role.eval_loop |= frame.eval_loop;
    if (role.eval_loop && role.glue.empty())
      role = {.glue = Text(interpreter_glue), .keep = role.keep, .eval_loop = true};
  }
  reading.lacks_python_frames =
      std::ranges::any_of(reading.roles, &FrameRole::eval_loop) && std::ranges::none_of(frames, is_python);
  fold_nameless_interpreter_frames(frames, reading.roles, interpreter_module);
  unfold_lone_wrappers(frames, reading.roles);
  reading.blocked_in = find_blocking_call(reading.roles);
  reading.pools = matching_pools(frames, reading.roles, rules_);
  reading.member_of = pool_of(frames, rules_);
  unfold_what_explains(frames, reading);
  return reading;
}

}  // namespace unknot
