#include "core/python/bytecode/scope.h"

#include <charconv>

#include "core/python/dict.h"
#include "core/python/values/attribute_lookup.h"
#include "core/python/values/containers.h"
#include "core/python/values/literals.h"

namespace unknot::python {

std::optional<int64_t> small_integer(const Objects& objects, Address object) {
  constexpr size_t most_digits = 18;
  if (const auto number = tagged_int(object)) return number;
  if (!objects.is(object, TypeFlag::is_int)) return std::nullopt;
  const std::string digits = int_literal(objects, object, most_digits).value_or("");
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

Scope TermResolver::scope_of(const PythonFrame& frame) {
  const Layout& layout = objects_.layout;
  const SlotLayout& slots = locals_.layout_of(*frame.code);
  Scope scope{.dicts = {frame.globals, objects_.pointer(frame.address, layout.frame_builtins)}};
  if (slots.uses_dict)
    scope.dicts.insert(scope.dicts.begin(), objects_.pointer(frame.address, layout.frame_locals));
  for (size_t i = 0; i < slots.variables.size(); ++i) {
    const Address value = locals_.slot(frame, i);
    const bool in_cell = slots.variables[i].in_cell && types_.is(value, Kind::cell);
    scope.slots.push_back(in_cell ? objects_.pointer(value, layout.cell_content) : value);
  }
  return scope;
}

Address TermResolver::entry(Address dict, const std::string& name) {
  const auto [known, is_new] = entries_.try_emplace({dict, name});
  if (is_new) known->second = dict_item(objects_, dict, name);
  return known->second;
}

Address TermResolver::entry_by_value(Address dict, std::optional<int64_t> number, Address key) {
  const auto [known, is_new] = entries_by_value_.try_emplace({dict, number, key});
  Address& found = known->second;
  if (!is_new) return found;
  for_each_item(objects_, dict, [&](Address candidate, Address value) {
    if (number ? small_integer(objects_, candidate) == number : candidate == key) found = value;
    return !found;
  });
  return found;
}

Address TermResolver::attribute(Address object, const std::string& name) {
  const auto [known, is_new] = attributes_.try_emplace({object, name});
  if (const Type* type = is_new ? types_.of(object) : nullptr) {
    const auto value = attribute_of(types_, object, *type, name);
    if (const auto* found = value ? std::get_if<Address>(&*value) : nullptr) known->second = *found;
  }
  return known->second;
}

Address TermResolver::receiver_of(Address method) {
  if (types_.is(method, Kind::method)) return objects_.pointer(method, objects_.layout.method_receiver);
  const bool is_builtin = types_.is(method, Kind::builtin_function);
  return is_builtin ? objects_.pointer(method, objects_.layout.builtin_receiver) : Address();
}

Address TermResolver::item(const Operands& operands, const Term& term, const Scope& scope) {
  const Address container = resolve(operands, term.parts[0], scope);
  const Type* type = types_.of(container);
  if (type == nullptr || type->is_subclass) return {};
  const Term& key_term = operands.terms[term.parts[1]];
  const Address key = resolve(operands, term.parts[1], scope);
  const auto number = key_term.kind == Term::Kind::integer ? key_term.number : small_integer(objects_, key);

  if (objects_.is(container, TypeFlag::is_dict)) {
    if (const auto text = objects_.text(key)) return entry(container, *text);
    return number || key ? entry_by_value(container, number, number ? Address() : key) : Address();
  }
  const bool is_sequence = type->kind == Kind::list || type->kind == Kind::tuple || type->kind == Kind::deque;
  const auto items = is_sequence && number ? items_of(types_, container, 0) : std::nullopt;
  if (!items) return {};
  const size_t index = static_cast<size_t>(*number) + (*number < 0 ? items->total : 0);
  return index < items->total ? item_at(types_, container, index) : Address();
}

Address TermResolver::resolve(const Operands& operands, TermId id, const Scope& scope) {
  const Term& term = operands.terms[id];
  const auto number = static_cast<uint64_t>(term.number);
  switch (term.kind) {
    case Term::Kind::local: return number < scope.slots.size() ? scope.slots[number] : Address();
    case Term::Kind::constant: return Address(number);
    case Term::Kind::attribute: return attribute(resolve(operands, term.parts[0], scope), term.name);
    case Term::Kind::item: return item(operands, term, scope);
    case Term::Kind::global:
      for (const Address dict : scope.dicts) {
        if (const Address found = entry(dict, term.name)) return found;
      }
      return {};
    default: return {};
  }
}

}  // namespace unknot::python
