#include "core/python/values/types.h"

#include <algorithm>
#include <ranges>

#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

// By name, since a stripped interpreter need not have a symbol for each type.
constexpr std::pair<std::string_view, Kind> builtin_types[] = {
    {"object", Kind::instance},
    {"NoneType", Kind::singleton},
    {"ellipsis", Kind::singleton},
    {"NotImplementedType", Kind::singleton},
    {"bool", Kind::boolean},
    {"int", Kind::integer},
    {"float", Kind::floating},
    {"complex", Kind::complex},
    {"str", Kind::str},
    {"bytes", Kind::bytes},
    {"bytearray", Kind::bytearray},
    {"tuple", Kind::tuple},
    {"list", Kind::list},
    {"collections.deque", Kind::deque},
    {"set", Kind::set},
    {"frozenset", Kind::frozenset},
    {"dict", Kind::dict},
    {"frozendict", Kind::frozendict},
    {"collections.OrderedDict", Kind::ordered_dict},
    {"collections.defaultdict", Kind::default_dict},
    {"range", Kind::range},
    {"slice", Kind::slice},
    {"types.SimpleNamespace", Kind::simple_namespace},
    {"cell", Kind::cell},
    {"function", Kind::function},
    {"builtin_function_or_method", Kind::builtin_function},
    {"method", Kind::method},
    {"generator", Kind::generator},
    {"coroutine", Kind::generator},
    {"async_generator", Kind::generator},
    {"type", Kind::type},
    {"module", Kind::module},
    {"BaseException", Kind::exception},
    {"numpy.ndarray", Kind::ndarray},
    {"torch._C._TensorBase", Kind::tensor},
    {"torch._C.TensorBase", Kind::tensor},
};

// T_OBJECT and T_OBJECT_EX, which are macros of the stable ABI.
bool is_object_member(uint64_t kind) { return kind == 6 || kind == 16; }

std::string c_string(const Objects& objects, Address structure, const Field& member) {
  const Address text = objects.pointer(structure, member);
  return text ? objects.memory.read_c_string(text, limits::name_length).value_or("") : "";
}

void add_members(const Objects& objects, Address type, std::vector<Member>& members) {
  const Layout& layout = objects.layout;
  Address entry = objects.pointer(type, layout.type_members);
  for (; entry && members.size() < limits::class_members; entry = entry + layout.member_size) {
    std::string name = c_string(objects, entry, layout.member_name);
    const auto offset = objects.get(entry, layout.member_offset);
    if (name.empty() || !offset) break;
    members.push_back(
        {std::move(name), *offset, is_object_member(objects.get(entry, layout.member_kind).value_or(0))});
  }
}

void find_kind(const Objects& objects, Type& type) {
  const Layout& layout = objects.layout;
  for (const Address base : objects.walk(type.address, layout.type_base, limits::class_ancestors).nodes) {
    const std::string name = c_string(objects, base, layout.type_name);
    const auto* builtin = std::ranges::find(builtin_types, name, [](const auto& each) { return each.first; });
    // A class of the program's own may be called "list".
    const bool is_namesake = objects.has_flag(base, TypeFlag::heap_type) && name.find('.') == name.npos;
    if (builtin == std::end(builtin_types) || is_namesake) continue;
    type.kind = builtin->second;
    type.builtin_name = name;
    type.is_subclass = base != type.address;
    type.has_own_repr = objects.get(base, layout.type_repr) != objects.get(type.address, layout.type_repr);
    return;
  }
}

void find_names(const Objects& objects, Type& type) {
  type.qualname = type.name.substr(type.name.rfind('.') + 1);
  type.full_name = type.name;
  if (!objects.has_flag(type.address, TypeFlag::heap_type)) return;
  const Layout& layout = objects.layout;
  type.qualname = objects.text(objects.pointer(type.address, layout.type_qualname)).value_or(type.qualname);
  const auto module =
      objects.text(dict_item(objects, objects.pointer(type.address, layout.type_dict), "__module__"));
  if (module && module != "builtins") type.full_name = *module + "." + type.qualname;
}

std::optional<Type> read_type(const Objects& objects, Address address) {
  if (!objects.is(address, TypeFlag::is_type)) return std::nullopt;
  const Layout& layout = objects.layout;
  Type type{
      .address = address,
      .name = c_string(objects, address, layout.type_name),
      .ancestors =
          objects.tuple_items(objects.pointer(address, layout.type_ancestors), limits::class_ancestors),
  };
  // Old versions leave some of their own types without an __mro__ until something asks for it.
  // Their class is `type`, which is its own; words on a C stack pass the other tests by chance.
  const Address metatype = objects.type_of(address);
  if (objects.get(address, layout.type_ancestors) == 0U && objects.type_of(metatype) == metatype)
    type.ancestors = {address};
  if (type.name.empty() || std::ranges::count(type.ancestors, address) != 1) return std::nullopt;
  find_kind(objects, type);
  find_names(objects, type);
  for (const Address ancestor : std::views::reverse(type.ancestors))
    add_members(objects, ancestor, type.members);
  return type;
}

}  // namespace

const Member* Type::member(std::string_view member_name) const {
  const auto found = std::ranges::find(members.rbegin(), members.rend(), member_name, &Member::name);
  return found == members.rend() ? nullptr : &*found;
}

const Type* Types::at(Address type) {
  const auto [known, is_new] = known_.try_emplace(type);
  if (is_new) known->second = read_type(objects, type);
  return known->second ? &*known->second : nullptr;
}

const Type* Types::of(Address object) {
  return object.value() % sizeof(Address) == 0 ? at(objects.type_of(object)) : nullptr;
}

bool Types::is(Address object, Kind kind) {
  const Type* type = of(object);
  return type != nullptr && type->kind == kind;
}

bool Types::inherits(Address object, std::string_view name) {
  const Type* type = of(object);
  return type != nullptr && std::ranges::any_of(type->ancestors, [&](Address address) {
           const Type* ancestor = at(address);
           return ancestor != nullptr && ancestor->name == name;
         });
}

Address Types::own_attribute(Address object, std::string_view name) {
  const Type* type = of(object);
  if (type == nullptr) return {};
  const Member* member = type->member(name);
  if (member != nullptr && member->holds_object) return objects.memory.follow(object + member->offset);
  return attribute(objects, object, name);
}

Address Types::class_attribute(const Type& type, std::string_view name) const {
  for (const Address ancestor : type.ancestors) {
    const Address dict = objects.pointer(ancestor, objects.layout.type_dict);
    if (const Address found = dict_item(objects, dict, name)) return found;
  }
  return {};
}

}  // namespace unknot::python
