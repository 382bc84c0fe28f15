// What kind of thing an object is, and what its class defines.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/python/objects.h"

namespace unknot::python {

// The built-in type whose structure an object has.
enum class Kind : uint8_t {
  instance,
  singleton,
  boolean,
  integer,
  floating,
  complex,
  str,
  bytes,
  bytearray,
  tuple,
  list,
  deque,
  set,
  frozenset,
  dict,
  frozendict,
  ordered_dict,
  default_dict,
  range,
  slice,
  simple_namespace,
  cell,
  function,
  builtin_function,
  method,
  generator,
  type,
  module,
  exception,
  ndarray,
  tensor,
};

// An entry of __slots__, or a member that a C type publishes in the same way.
struct Member {
  std::string name;
  uint64_t offset = 0;
  bool holds_object = false;
};

struct Type {
  Address address;
  Kind kind = Kind::instance;
  bool is_subclass = false;        // Of the built-in type that gives it its kind.
  bool has_own_repr = false;       // It overrides that type's.
  std::string name;                // tp_name: "Point", "collections.deque".
  std::string qualname;            // "Outer.Point", "deque".
  std::string full_name;           // With its module, unless that is builtins.
  std::string builtin_name;        // The tp_name of the type that gives it its kind.
  std::vector<Address> ancestors;  // Its __mro__, so itself first.
  std::vector<Member> members;     // Its ancestors' first.

  const Member* member(std::string_view member_name) const;
};

// Reads each class once. Valid for one stop of the target.
class Types {
 public:
  explicit Types(const Objects& objects) : objects(objects) {}

  const Objects& objects;

  // Null if there is no class at `type`.
  const Type* at(Address type);
  // Null if there is no object at `object`.
  const Type* of(Address object);
  bool is(Address object, Kind kind);
  // Whether its class, or one that it inherits from, has this tp_name.
  bool inherits(Address object, std::string_view name);

  // These give null if there is none. An object's own attributes are its slots and its dict.
  Address own_attribute(Address object, std::string_view name);
  Address class_attribute(const Type& type, std::string_view name) const;

 private:
  std::unordered_map<Address, std::optional<Type>> known_;
};

}  // namespace unknot::python
