#include "core/python/values/repr.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/unicode.h"
#include "core/python/limits.h"
#include "core/python/locals.h"
#include "core/python/values/containers.h"
#include "core/python/values/leaves.h"
#include "core/python/values/named_parts.h"
#include "core/python/values/numpy_scalar.h"

namespace unknot::python {
namespace {

constexpr std::string_view unreadable = "<unreadable>";

class ReprWriter {
 public:
  ReprWriter(Types& types, const ReprBounds& bounds)
      : types_(types), objects_(types.objects), bounds_(bounds) {}

  std::string out;

  void write(Address object) {
    if (const auto number = objects_.layout.minor >= 14 ? tagged_int(object) : std::nullopt) {
      out += std::to_string(*number);
      return;
    }
    const Type* type = types_.of(object);
    const size_t start = out.size();
    path_.push_back(object);
    if (type == nullptr || !(write_enum(object, *type) || write_by_kind(object, *type))) {
      // The work that was done stays paid for.
      discarded_ += out.size() - start;
      out.resize(start);
      out += unreadable;
    }
    path_.pop_back();
  }

 private:
  bool in_cycle() const { return std::ranges::count(path_, path_.back()) > 1; }
  bool may_descend() const { return !in_cycle() && path_.size() <= bounds_.depth; }
  bool has_room() const { return out.size() + discarded_ < bounds_.length; }

  // `write_item(i)` for as many of the `available` items as fit, then how many of the `total` did not.
  template <class WriteItem>
  void write_each(size_t available, size_t total, WriteItem write_item) {
    if (total > 0 && !may_descend()) {
      out += "...";
      return;
    }
    size_t done = 0;
    for (; done < available && has_room(); ++done) {
      if (done > 0) out += ", ";
      write_item(done);
    }
    if (done < total) out += (done > 0 ? ", " : "") + omission(total - done);
  }

  void write_attributes(const Attributes& attributes) {
    write_each(std::min(attributes.size(), bounds_.items), attributes.size(), [&](size_t i) {
      out += attributes[i].first + "=";
      write(attributes[i].second);
    });
  }

  bool write_call(std::string_view name, const Attributes& attributes) {
    out.append(name) += '(';
    write_attributes(attributes);
    out += ')';
    return true;
  }

  std::optional<Items> items(Address container) {
    return items_of(types_, container, may_descend() && has_room() ? bounds_.items : 0);
  }

  bool write_items(std::string_view open, const std::optional<Items>& items, std::string_view close) {
    if (!items) return false;
    out += open;
    write_each(items->values.size(), items->total, [&](size_t i) {
      if (!items->keys.empty()) {
        write(items->keys[i]);
        out += ": ";
      }
      write(items->values[i]);
    });
    out += close;
    return true;
  }

  bool write_by_kind(Address object, const Type& type) {
    switch (type.kind) {
      case Kind::instance: return write_instance(object, type);
      case Kind::simple_namespace:
        return write_call(type.is_subclass ? type.name : "namespace",
                          attributes_of(types_, object, type, bounds_));
      case Kind::tuple: return write_tuple(object, type);
      case Kind::deque: return write_deque(object, type);
      case Kind::set:
      case Kind::frozenset: return write_set(object, type);
      case Kind::frozendict: return write_frozendict(object, type);
      case Kind::ordered_dict: return write_ordered_dict(object, type);
      case Kind::default_dict:
        out += type.qualname + "(";
        write_or_none(types_.own_attribute(object, "default_factory"));
        return write_items(", {", items(object), "})");
      case Kind::range:
      case Kind::slice: return write_bounds(object, type);
      case Kind::method: return write_method(object);
      case Kind::exception: return write_exception(object, type);
      default: return write_builtin(object, type);
    }
  }

  // A subclass's own __repr__ cannot be run, so its name goes around the value.
  bool write_builtin(Address object, const Type& type) {
    const bool named =
        type.has_own_repr && (type.kind <= Kind::bytes || type.kind == Kind::list || type.kind == Kind::dict);
    if (named) out += type.qualname + "(";
    if (type.kind == Kind::list) {
      if (!write_items("[", items(object), "]")) return false;
    } else if (type.kind == Kind::dict) {
      if (!write_items("{", items(object), "}")) return false;
    } else if (const auto leaf = leaf_repr(types_, object, type, bounds_)) {
      out += *leaf;
    } else {
      return false;
    }
    if (named) out += ')';
    return true;
  }

  void write_or_none(Address object) {
    if (!object) {
      out += "None";
    } else if (may_descend()) {
      write(object);
    } else {
      out += "...";
    }
  }

  bool write_tuple(Address object, const Type& type) {
    const auto found = items(object);
    if (!found) return false;
    const std::string_view close = found->total == 1 && may_descend() ? ",)" : ")";
    if (!type.has_own_repr) return write_items("(", found, close);
    if (type.name == "torch.Size") return write_items("torch.Size([", found, "])");
    const std::vector<std::string> names =
        tuple_field_names(types_, type, std::min(found->total, limits::class_members));
    if (names.size() != found->total) return write_items(type.name + "((", found, std::string(close) + ")");
    out += type.name + "(";
    write_each(found->values.size(), found->total, [&](size_t i) {
      out += names[i] + "=";
      write(found->values[i]);
    });
    out += ')';
    return true;
  }

  bool write_deque(Address object, const Type& type) {
    if (in_cycle()) return write_items("[", items(object), "]");
    const int64_t limit = objects_.get_signed(object, objects_.layout.deque_limit).value_or(-1);
    return write_items(type.qualname + "([", items(object),
                       limit < 0 ? "])" : fmt::format("], maxlen={})", limit));
  }

  bool write_set(Address object, const Type& type) {
    const auto found = items(object);
    if (in_cycle() || (found && found->total == 0)) return write_items(type.name + "(", found, ")");
    if (type.kind == Kind::set && !type.is_subclass) return write_items("{", found, "}");
    return write_items(type.name + "({", found, "})");
  }

  bool write_frozendict(Address object, const Type& type) {
    const auto found = items(object);
    const bool is_empty = found && found->total == 0;
    return write_items(type.name + (is_empty ? "(" : "({"), found, is_empty ? ")" : "})");
  }

  // Up to 3.11 it prints as a list of pairs.
  bool write_ordered_dict(Address object, const Type& type) {
    const auto found = items(object);
    if (!found || in_cycle()) return write_items("", found, "");
    if (found->total == 0) return write_items(type.qualname + "(", found, ")");
    if (objects_.layout.minor >= 12) return write_items(type.qualname + "({", found, "})");
    out += type.qualname + "([";
    write_each(found->values.size(), found->total, [&](size_t i) {
      out += '(';
      write(found->keys[i]);
      out += ", ";
      write(found->values[i]);
      out += ')';
    });
    out += "])";
    return true;
  }

  bool write_bounds(Address object, const Type& type) {
    Items bounds;
    for (const char* name : {"start", "stop", "step"})
      bounds.values.push_back(types_.own_attribute(object, name));
    if (type.kind == Kind::range && objects_.unsigned_int(bounds.values.back()) == 1U)
      bounds.values.pop_back();
    bounds.total = bounds.values.size();
    return write_items(type.name + "(", bounds, ")");
  }

  bool write_method(Address object) {
    const Address function = types_.own_attribute(object, "__func__");
    const auto name = types_.is(function, Kind::function)
                          ? objects_.text(objects_.pointer(function, objects_.layout.function_qualname))
                          : std::nullopt;
    out += "<bound method " + name.value_or("?") + " of ";
    // Which object it is bound to matters here, and not what that holds.
    instances_ += bounds_.instance_depth;
    write_or_none(types_.own_attribute(object, "__self__"));
    instances_ -= bounds_.instance_depth;
    out += '>';
    return true;
  }

  // 3.7 dropped the comma after a single argument.
  bool write_exception(Address object, const Type& type) {
    const auto arguments = items(objects_.pointer(object, objects_.layout.exception_arguments));
    const bool comma = objects_.layout.minor < 7 && arguments && arguments->total == 1;
    return write_items(type.name.substr(type.name.rfind('.') + 1) + "(", arguments, comma ? ",)" : ")");
  }

  bool write_enum(Address object, const Type& type) {
    if (!type.has_own_repr || !types_.inherits(object, "Enum")) return false;
    const auto name = objects_.text(types_.own_attribute(object, "_name_"));
    if (!name) return false;
    out += "<" + type.name + "." + *name + ": ";
    write_or_none(types_.own_attribute(object, "_value_"));
    out += '>';
    return true;
  }

  bool write_instance(Address object, const Type& type) {
    if (const auto scalar = numpy_scalar_repr(objects_, object, type)) {
      out += *scalar;
      return true;
    }
    if (const auto fields = type.has_own_repr ? dataclass_fields(types_, object, type) : std::nullopt) {
      if (!in_cycle()) return write_call(type.qualname, *fields);
      out += "...";
      return true;
    }
    out += fmt::format("<{} object at {:#x}", type.full_name, object.value());
    const bool opened = instances_ < bounds_.instance_depth && has_room();
    if (const Attributes found = opened ? attributes_of(types_, object, type, bounds_) : Attributes();
        !found.empty()) {
      out += ": ";
      ++instances_;
      write_attributes(found);
      --instances_;
    }
    out += '>';
    return true;
  }

  Types& types_;
  const Objects& objects_;
  const ReprBounds& bounds_;
  std::vector<Address> path_;  // The object that is being written, after those that hold it.
  size_t instances_ = 0;       // How many of those are instances.
  size_t discarded_ = 0;
};

}  // namespace

std::string repr(Types& types, Address object, const ReprBounds& bounds) {
  ReprWriter writer(types, bounds);
  writer.write(object);
  // Strings are escaped already, but the names of classes and attributes may hold anything.
  return printable(writer.out);
}

}  // namespace unknot::python
