#include "core/python/references.h"

#include <algorithm>

#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot::python {

const std::unordered_set<Text>& References::names_of(const Code& code) {
  const auto [known, is_new] = names_.try_emplace(code.address);
  if (!is_new) return known->second;
  const Address names = objects_.pointer(code.address, objects_.layout.code_names);
  for (const Address name : objects_.tuple_items(names, limits::frame_variables)) {
    known->second.emplace(objects_.text(name).value_or(""));
  }
  return known->second;
}

// Names are read only when asked for, since most members are of no interest.
const References::Members& References::members_of(Address holder) {
  const auto [known, is_new] = members_.try_emplace(holder);
  if (!is_new) return known->second;
  Members& members = known->second;
  const ItemVisitor add = [&](Address key, Address value) {
    if (members_left_ == 0) return false;
    --members_left_;
    members.try_emplace(value, key);
    return members.size() < limits::members_searched_for_names;
  };
  if (objects_.is(holder, TypeFlag::is_dict)) {
    for_each_item(objects_, holder, add);
  } else if (objects_.is(holder, TypeFlag::is_type)) {
    for_each_item(objects_, objects_.pointer(holder, objects_.layout.type_dict), add);
  } else {
    for_each_attribute(objects_, holder, add);
  }
  return members;
}

std::string References::member_name(Address holder, Address value) {
  const Members& members = members_of(holder);
  const auto found = members.find(value);
  return found == members.end() ? "" : objects_.text(found->second).value_or("");
}

const std::vector<NamedValue>& References::globals_used_by(const PythonFrame& frame) {
  const auto [known, is_new] = used_globals_.try_emplace(frame.code->address);
  if (!is_new) return known->second;
  // Both a code's names and a module's keys are interned, so their addresses are equal.
  const auto names = objects_.tuple_items(objects_.pointer(frame.code->address, objects_.layout.code_names),
                                          limits::frame_variables);
  const std::unordered_set<Address> used(names.begin(), names.end());
  for_each_item(objects_, frame.globals, [&, &globals = known->second](Address key, Address value) {
    if (used.contains(key)) globals.push_back({Text(objects_.text(key).value_or("")), value});
    return globals.size() < used.size();
  });
  return known->second;
}

std::string References::name_inside(Address object, const NamedValue& holder, Address globals) {
  const std::string member = member_name(holder.value, object);
  const bool is_self = holder.name == "self" || holder.name == "cls";
  if (member.empty()) {
    const std::string shared = is_self ? member_name(objects_.type_of(holder.value), object) : "";
    return shared.empty() ? "" : objects_.type_name(holder.value) + "." + shared;
  }
  std::string name = member_name(globals, holder.value);
  if (name.empty()) name = member_name(main_module_, holder.value);
  if (name.empty()) name = holder.name == "self" ? objects_.type_name(holder.value) : holder.name.str();
  return objects_.is(holder.value, TypeFlag::is_dict) ? name + "['" + member + "']" : name + "." + member;
}

std::string References::shared_name(Address object, const PythonFrame& frame,
                                    std::span<const NamedValue> variables) {
  std::string name = member_name(frame.globals, object);
  for (const auto holders : {variables, std::span(globals_used_by(frame))}) {
    for (const NamedValue& holder : holders) {
      if (name.empty()) name = name_inside(object, holder, frame.globals);
    }
  }
  return name;
}

// A module's variables are its globals.
std::vector<NamedValue> References::variables_of(const PythonFrame& frame) {
  return locals_.layout_of(*frame.code).uses_dict ? std::vector<NamedValue>() : locals_.of(frame);
}

bool References::refers_to(Address object, const PythonFrame& frame) {
  const auto variables = variables_of(frame);
  return std::ranges::count(variables, object, &NamedValue::value) > 0 ||
         !shared_name(object, frame, variables).empty();
}

Text References::name_of(Address object, std::span<const PythonFrame> frames) {
  if (const std::string name = member_name(main_module_, object); !name.empty()) return Text(name);
  Text local_name;
  for (const PythonFrame& frame : frames) {
    const auto variables = variables_of(frame);
    if (const std::string name = shared_name(object, frame, variables); !name.empty()) return Text(name);
    const auto variable = std::ranges::find(variables, object, &NamedValue::value);
    if (local_name.empty() && variable != variables.end() && variable->name != "self") {
      local_name = variable->name;
    }
  }
  return local_name;
}

}  // namespace unknot::python
