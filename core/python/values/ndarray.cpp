// NumPy's arrays, through the part of their structure that its C API fixes.
#include <fmt/core.h>

#include <algorithm>

#include "core/python/limits.h"
#include "core/python/values/arrays.h"

namespace unknot::python {
namespace {

// What follows the object's header, in NumPy 1.x and 2.x alike.
struct ArrayFields {
  Address data;
  int32_t dimension_count;
  Address dimensions;
  Address strides;
  Address base;
  Address dtype;
};

// 2.0 moved a dtype's members, but its class says where they are.
template <class T>
std::optional<T> dtype_member(Types& types, Address dtype, std::string_view name) {
  const Member* member = types.of(dtype)->member(name);
  return member != nullptr ? types.objects.memory.read<T>(dtype + member->offset) : std::nullopt;
}

std::string dtype_name(Types& types, Address dtype) {
  const char kind = dtype_member<char>(types, dtype, "kind").value_or('?');
  const uint32_t size = dtype_member<uint32_t>(types, dtype, "itemsize").value_or(0);
  const bool swapped = dtype_member<char>(types, dtype, "byteorder") == '>';
  if (kind == 'U') return fmt::format("{}U{}", swapped ? '>' : '<', size / 4);
  if (kind == 'S') return fmt::format("|S{}", size);
  if (swapped) return fmt::format(">{}{}", kind, size);
  switch (kind) {
    case 'b': return "bool";
    case 'O': return "object";
    case 'i': return fmt::format("int{}", 8 * size);
    case 'u': return fmt::format("uint{}", 8 * size);
    case 'f': return fmt::format("float{}", 8 * size);
    case 'c': return fmt::format("complex{}", 8 * size);
    default: break;
  }
  const Type* scalar = types.at(types.own_attribute(dtype, "type"));
  return scalar != nullptr && kind != 'T' ? scalar->qualname : types.of(dtype)->qualname;
}

}  // namespace

std::optional<ArrayFacts> read_ndarray(Types& types, Address array) {
  Memory& memory = types.objects.memory;
  const auto fields = memory.read<ArrayFields>(array + types.objects.layout.object_size);
  if (!fields || static_cast<size_t>(fields->dimension_count) > limits::array_dimensions) return std::nullopt;
  if (!types.inherits(fields->dtype, "numpy.dtype")) return std::nullopt;
  std::vector<int64_t> shape(fields->dimension_count);
  if (!memory.read_exactly(fields->dimensions, std::as_writable_bytes(std::span(shape)))) return std::nullopt;
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) return std::nullopt;
  return ArrayFacts{std::move(shape), dtype_name(types, fields->dtype)};
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace unknot::python
