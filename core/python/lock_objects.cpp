#include "core/python/lock_objects.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

std::optional<LockType> lock_type_named(std::string_view name) {
  if (name == "_thread.lock") return LockType::lock;
  if (name == "_thread.RLock") return LockType::rlock;
  if (name == "_queue.SimpleQueue") return LockType::simple_queue;
  if (name == "_multiprocessing.SemLock") return LockType::process_semaphore;
  return std::nullopt;
}

}  // namespace

const LockObjects::KnownType& LockObjects::type_of(Address object) {
  const Layout& layout = objects_.layout;
  const Address type = objects_.type_of(object);
  const auto [known, is_new] = types_.try_emplace(type);
  if (!is_new || !objects_.is(type, TypeFlag::is_type)) return known->second;
  for (const Address base : objects_.walk(type, layout.type_base, limits::lock_base_classes).nodes) {
    const std::string name =
        objects_.memory.read_c_string(objects_.pointer(base, layout.type_name), limits::name_length)
            .value_or("");
    if (!known->second.lock) known->second.lock = lock_type_named(name);
    known->second.is_builtin_method |= name == "builtin_function_or_method";
  }
  return known->second;
}

std::optional<LockObject> LockObjects::at(Address object) {
  if (!object || object.value() % sizeof(Address) != 0) return std::nullopt;
  const auto type = type_of(object).lock;
  if (!type) return std::nullopt;
  // A freed object keeps its type, but the allocator's free list takes the place of its reference count.
  const uint64_t references = objects_.memory.follow(object).value();
  const bool freed = references == 0 || (objects_.layout.minor < 14 && references > UINT32_MAX);
  if (freed && !objects_.layout.free_threaded) return std::nullopt;
  return LockObject{object, *type, {object + objects_.layout.object_size}};
}

std::optional<LockObject> LockObjects::behind(Address value) {
  if (!value || value.value() % sizeof(Address) != 0) return std::nullopt;
  return at(type_of(value).is_builtin_method ? objects_.pointer(value, objects_.layout.builtin_receiver)
                                             : value);
}

}  // namespace unknot::python
