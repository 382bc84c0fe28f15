#include "core/python/qualnames.h"

#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

constexpr std::string_view module_name = "<module>";

// What the compiler puts before the name of something defined inside `parent`.
std::string scope_prefix(const std::string& parent, bool is_function) {
  if (parent == module_name) return "";
  const bool is_comprehension = parent.ends_with("comp>") || parent.ends_with("<genexpr>");
  return parent + (is_function && !is_comprehension ? ".<locals>." : ".");
}

// These hold their functions in the words right after the object's header.
size_t wrapped_functions(std::string_view type) {
  return type == "property" ? 3 : type == "staticmethod" || type == "classmethod" || type == "cell" ? 1 : 0;
}

}  // namespace

void Qualnames::learn_from(const PythonStack& stack) {
  for (const PythonFrame& frame : stack.frames) {
    const Code& code = *frame.code;
    if (code.qualname.empty() && code.name == module_name) name_code(code.address, code.name.str());
  }
}

Text Qualnames::of(const PythonFrame& frame) {
  const Code& code = *frame.code;
  if (!code.qualname.empty()) return code.qualname;
  if (!names_.contains(code.address) && searched_modules_.insert(frame.globals).second)
    search_module(frame.globals);
  // The target may have run on, and have put another code object there.
  const Text name = names_[code.address];
  return name.view().ends_with(code.name.view()) ? name : Text();
}

bool Qualnames::first_visit(Address object) {
  if (visits_left_ == 0 || !visited_.insert(object).second) return false;
  --visits_left_;
  return true;
}

void Qualnames::search_module(Address globals) {
  const Layout& layout = objects_.layout;
  const std::string module = objects_.text(dict_item(objects_, globals, "__name__")).value_or("");
  std::vector<Address> pending;
  const ItemVisitor add = [&](Address, Address value) {
    pending.push_back(value);
    return pending.size() < visits_left_;
  };
  visited_.clear();
  for_each_item(objects_, globals, add);
  while (!pending.empty()) {
    const Address object = pending.back();
    pending.pop_back();
    if (!first_visit(object)) continue;
    const std::string type = objects_.type_name(object);
    if (type == "function") {
      search_function(object, globals, pending);
    } else if (objects_.is(object, TypeFlag::is_type)) {
      // A package often claims its submodules' classes as its own.
      const Address members = objects_.pointer(object, layout.type_dict);
      const auto home = objects_.text(dict_item(objects_, members, "__module__"));
      if (home && module.starts_with(*home)) for_each_item(objects_, members, add);
    } else if (type != "module") {
      const Address header_end = object + layout.object_type + sizeof(Address);
      for (size_t i = 0; i < wrapped_functions(type); ++i) {
        pending.push_back(objects_.memory.follow(header_end + i * sizeof(Address)));
      }
      pending.push_back(attribute(objects_, object, "__wrapped__"));
    }
  }
}

void Qualnames::search_function(Address function, Address globals, std::vector<Address>& pending) {
  const Layout& layout = objects_.layout;
  // A decorator's wrapper keeps the real function in a cell.
  const auto cells = objects_.tuple_items(objects_.pointer(function, layout.function_closure), visits_left_);
  pending.insert(pending.end(), cells.begin(), cells.end());
  if (objects_.pointer(function, layout.function_globals) != globals) return;
  const Address code = objects_.pointer(function, layout.function_code);
  const auto name = objects_.text(objects_.pointer(code, layout.code_name));
  const auto qualname = objects_.text(objects_.pointer(function, layout.function_qualname));
  // functools.wraps gives a wrapper the name of what it wraps.
  if (name && qualname && (qualname == name || qualname->ends_with("." + *name))) name_code(code, *qualname);
}

// Names `code`, and all that is defined inside it.
void Qualnames::name_code(Address code, const std::string& qualname) {
  constexpr uint64_t optimized_flag = 1;  // Functions have it; modules and class bodies do not.
  const Layout& layout = objects_.layout;
  const Address code_type = objects_.type_of(code);
  std::vector<std::pair<Address, std::string>> pending{{code, qualname}};
  while (!pending.empty() && visits_left_ > 0) {
    const auto [parent, name] = std::move(pending.back());
    pending.pop_back();
    Text& known = names_[parent];
    if (!known.empty() || name.size() > limits::name_length) continue;
    known = Text(name);
    const bool is_function = (objects_.get(parent, layout.code_flags).value_or(0) & optimized_flag) != 0;
    const auto constants =
        objects_.tuple_items(objects_.pointer(parent, layout.code_constants), visits_left_);
    visits_left_ -= constants.size();
    for (const Address constant : constants) {
      if (objects_.type_of(constant) != code_type) continue;
      const auto inner = objects_.text(objects_.pointer(constant, layout.code_name));
      if (inner) pending.emplace_back(constant, scope_prefix(name, is_function) + *inner);
    }
  }
}

}  // namespace unknot::python
