#include "core/rules/rules.h"

#include <algorithm>

#include "core/base/embedded.h"
#include "core/base/file.h"
#include "core/rules/limits.h"
#include "core/rules/rule_file.h"
#include "core/snapshot/json_fields.h"

namespace unknot {
namespace {

Result<void> add_rules(Rules& rules, std::string_view file_name, std::string_view content) {
  const auto frames_into = [](std::vector<FramePattern>& list) {
    return [&list](RuleEntry& rule) { list.push_back(rule.frame_pattern()); };
  };
  const RuleKind kinds[] = {
      {"glue",
       [&](RuleEntry& rule) {
         rules.glue.push_back({rule.text("name"), rule.frame_pattern(), rule.flag("wrapper", false)});
       }},
      {"keep", frames_into(rules.keep)},
      {"eval_loop", frames_into(rules.eval_loop)},
      {"system", frames_into(rules.system)},
      {"blocking", frames_into(rules.blocking)},
      {"installed", frames_into(rules.installed)},
      {"pool",
       [&](RuleEntry& rule) {
         rules.pools.push_back({rule.text("name"), rule.stack_pattern(), rule.flag("blocked", true),
                                rule.flag("backend", false), rule.flag("transfers", false)});
       }},
      {"wait",
       [&](RuleEntry& rule) {
         rules.waits.push_back({static_cast<WaitKind>(rule.choice("kind", json_names(WaitKind{}))),
                                rule.frame_pattern(), rule.flag("timed", false), rule.flag("nested", false)});
       }},
      {"releases_gil", frames_into(rules.releases_gil)},
      {"clue",
       [&](RuleEntry& rule) {
         rules.clues.push_back({static_cast<Meaning>(rule.choice("means", meaning_names)),
                                rule.frame_pattern(), rule.text_if_given("text"),
                                rule.text_if_given("remedy"), rule.globs("argument"), rule.globs("under")});
       }},
      {"inert",
       [&](RuleEntry& rule) { std::ranges::copy(rule.globs("call"), std::back_inserter(rules.inert)); }},
      {"marker",
       [&](RuleEntry& rule) {
         rules.markers.push_back(
             {static_cast<Marker>(rule.choice("means", marker_names)), rule.frame_pattern()});
       }},
      {"workers",
       [&](RuleEntry& rule) {
         rules.workers.push_back({rule.text("name"), rule.frame_pattern(), rule.globs("processes"),
                                  rule.globs("threads"), rule.globs("futures"), rule.globs("started_before"),
                                  rule.globs("task_limit")});
       }},
      {"fork_hazard",
       [&](RuleEntry& rule) {
         rules.fork_hazards.push_back({rule.text("name"), rule.frame_pattern(), rule.flag("spins", false)});
       }},
      {"polled_lock",
       [&](RuleEntry& rule) {
         rules.polled_locks.push_back({rule.frame_pattern(), rule.globs("path"), rule.globs("mentions")});
       }},
      {"message",
       [&](RuleEntry& rule) {
         rules.messages.push_back({rule.globs("message"), rule.text_if_given("text"),
                                   rule.text_if_given("remedy"), rule.flag("consequence", false),
                                   rule.flag("other_threads", false), rule.flag("on_device", false)});
       }},
      {"backend",
       [&](RuleEntry& rule) {
         rules.backends.push_back({rule.text("name"), rule.flag("on_device", false)});
       }},
  };
  return read_rule_file(file_name, content, kinds);
}

}  // namespace

Result<Rules> load_rules(const std::vector<std::string>& files) {
  Rules rules;
  for (const std::string& file : files) {
    const auto added =
        read_regular_file(file, limits::settings_file_bytes).and_then([&](const std::string& content) {
          return add_rules(rules, file, content);
        });
    if (!added) return fail_usage(added.error().cause, added.error().remedy);
  }
  for (WaitRule& rule : rules.waits) rule.is_users = true;
  for (const EmbeddedFile& file : builtin_rules()) {
    if (auto added = add_rules(rules, file.name, file.content); !added) return tl::unexpected(added.error());
  }
  return rules;
}

const Rules& default_rules() {
  static const Rules rules = load_rules({}).value();
  return rules;
}

}  // namespace unknot
