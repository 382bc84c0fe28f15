#include "core/python/values/named_parts.h"

#include <algorithm>

#include "core/python/dict.h"
#include "core/python/limits.h"
#include "core/python/values/containers.h"

namespace unknot::python {

std::vector<std::string> tuple_field_names(Types& types, const Type& type, size_t count) {
  std::vector<std::string> names;
  for (const Address name : types.objects.tuple_items(types.class_attribute(type, "_fields"), count + 1)) {
    names.push_back(types.objects.text(name).value_or("?"));
  }
  for (size_t i = 0; names.size() == i && i < std::min(count, type.members.size()); ++i) {
    if (type.members[i].offset == types.objects.layout.tuple_items.value + i * sizeof(Address))
      names.push_back(type.members[i].name);
  }
  return names;
}

Attributes attributes_of(Types& types, Address object, const Type& type, const ReprBounds& bounds) {
  Attributes found;
  for (const Member& member : type.members) {
    if (!member.holds_object || member.name.ends_with("__")) continue;
    if (const Address value = types.objects.memory.follow(object + member.offset))
      found.emplace_back(member.name, value);
  }
  const bool whole = for_each_attribute(types.objects, object, [&](Address key, Address value) {
    // The names of those that will only be counted are not read.
    const bool shown = found.size() < bounds.items;
    found.emplace_back(shown ? types.objects.text(key, bounds.characters).value_or("?") : "", value);
    return found.size() < limits::class_members;
  });
  if (!whole) found.emplace_back("__dict__", Address());
  return found;
}

std::optional<Attributes> dataclass_fields(Types& types, Address object, const Type& type) {
  const auto fields =
      items_of(types, types.class_attribute(type, "__dataclass_fields__"), limits::class_members);
  if (!fields || fields->keys.size() != fields->values.size()) return std::nullopt;
  Attributes found;
  for (size_t i = 0; i < fields->keys.size(); ++i) {
    const std::string name = types.objects.text(fields->keys[i]).value_or("?");
    if (types.objects.unsigned_int(types.own_attribute(fields->values[i], "repr")) == 0U) continue;
    // ClassVar and InitVar are listed too.
    const Address sort = types.own_attribute(fields->values[i], "_field_type");
    if (!types.objects.text_equals(types.own_attribute(sort, "name"), "_FIELD")) continue;
    // A field with init=False leaves its default in the class.
    Address value = types.own_attribute(object, name);
    if (!value && type.member(name) == nullptr) value = types.class_attribute(type, name);
    if (value) found.emplace_back(name, value);
  }
  return found;
}

}  // namespace unknot::python
