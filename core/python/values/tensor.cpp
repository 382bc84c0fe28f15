// PyTorch's tensors. Their structure changes with each release, so each part is found by what it holds.
#include <algorithm>
#include <array>

#include "core/python/limits.h"
#include "core/python/values/arrays.h"
#include "core/target/cxx_objects.h"

namespace unknot::python {
namespace {

constexpr size_t inline_dimensions = 5;

// The members of c10::TensorImpl that follow its pointer back to the Python object.
struct Geometry {
  uint64_t dimension_count;
  std::array<int64_t, 2 * inline_dimensions> sizes_and_strides;  // Or a pointer to them, if there are more.
  int64_t storage_offset;
  uint64_t element_count;
  uint16_t dtype;
  std::array<int8_t, 3> device;
};

// c10::ScalarType and c10::DeviceType. Both only ever grow at the end.
constexpr std::string_view dtypes[] = {"uint8",
                                       "int8",
                                       "int16",
                                       "int32",
                                       "int64",
                                       "float16",
                                       "float32",
                                       "float64",
                                       "complex32",
                                       "complex64",
                                       "complex128",
                                       "bool",
                                       "qint8",
                                       "quint8",
                                       "qint32",
                                       "bfloat16",
                                       "quint4x2",
                                       "quint2x4",
                                       "bits1x8",
                                       "bits2x4",
                                       "bits4x2",
                                       "bits8",
                                       "bits16",
                                       "float8_e5m2",
                                       "float8_e4m3fn",
                                       "float8_e5m2fnuz",
                                       "float8_e4m3fnuz",
                                       "uint16",
                                       "uint32",
                                       "uint64",
                                       "uint1",
                                       "uint2",
                                       "uint3",
                                       "uint4",
                                       "uint5",
                                       "uint6",
                                       "uint7",
                                       "int1",
                                       "int2",
                                       "int3",
                                       "int4",
                                       "int5",
                                       "int6",
                                       "int7",
                                       "float8_e8m0fnu",
                                       "float4_e2m1fn_x2"};
constexpr std::string_view devices[] = {"cpu",  "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip",
                                        "fpga", "maia", "xla",    "vulkan", "metal",  "xpu",   "mps",
                                        "meta", "hpu",  "ve",     "lazy",   "ipu"};

// Nested and functional tensors have other C++ classes, which keep their true sizes elsewhere.
bool is_plain_tensor_impl(Memory& memory, Address object) {
  const std::string name = dynamic_type_name(memory, object);
  return name == "N3c1010TensorImplE" || name == "N2at11QTensorImplE" || name == "N2at16SparseTensorImplE";
}

std::optional<Geometry> find_geometry(const Objects& objects, Address tensor) {
  Memory& memory = objects.memory;
  // Some releases put a flag before the pointer.
  Address impl = memory.follow(tensor + objects.layout.object_size);
  if (!is_plain_tensor_impl(memory, impl))
    impl = memory.follow(tensor + objects.layout.object_size + word_bytes);
  if (!is_plain_tensor_impl(memory, impl)) return std::nullopt;
  for (Address place = impl; place - impl < limits::tensor_header_bytes; place = place + word_bytes) {
    if (untagged(memory.follow(place)) == tensor) return memory.read<Geometry>(place + word_bytes);
  }
  return std::nullopt;
}

std::optional<std::vector<int64_t>> checked_shape(Memory& memory, const Geometry& geometry) {
  if (geometry.dimension_count > limits::array_dimensions) return std::nullopt;
  std::vector<int64_t> shape(geometry.dimension_count);
  if (shape.size() <= inline_dimensions) {
    std::copy_n(geometry.sizes_and_strides.begin(), shape.size(), shape.begin());
  } else if (!memory.read_exactly(Address(geometry.sizes_and_strides[0]),
                                  std::as_writable_bytes(std::span(shape)))) {
    return std::nullopt;
  }
  uint64_t product = 1;
  for (const int64_t size : shape) {
    if (size < 0) return std::nullopt;
    product *= static_cast<uint64_t>(size);
  }
  return product == geometry.element_count ? std::optional(shape) : std::nullopt;
}

// An optional device: a type, an index, and a flag. c10::optional had the flag first, and std::optional has
// it last. Where both readings fit, the release decides: 2.2 made that change, and renamed _TensorBase.
std::string device_name(const std::array<int8_t, 3>& bytes, const Type& type) {
  const bool both_fit = bytes[0] == 1 && bytes[2] == 1;
  if (bytes[0] != 1 && bytes[2] != 1) return "";
  const size_t first = (both_fit ? type.builtin_name.ends_with("._TensorBase") : bytes[0] == 1) ? 1 : 0;
  const auto device = static_cast<uint8_t>(bytes[first]);
  const int8_t index = bytes[first + 1];
  if (device >= std::size(devices)) return "";
  return std::string(devices[device]) + (index >= 0 ? ":" + std::to_string(index) : "");
}

}  // namespace

std::optional<ArrayFacts> read_tensor(Types& types, Address tensor) {
  // A subclass, such as a fake or distributed tensor, may answer for its shape and device in Python.
  const Type* type = types.of(tensor);
  if (type == nullptr ||
      (type->full_name != "torch.Tensor" && type->full_name != "torch.nn.parameter.Parameter"))
    return std::nullopt;
  const auto geometry = find_geometry(types.objects, tensor);
  auto shape = geometry ? checked_shape(types.objects.memory, *geometry) : std::nullopt;
  if (!shape) return std::nullopt;
  return ArrayFacts{
      .shape = std::move(*shape),
      .dtype = geometry->dtype < std::size(dtypes) ? "torch." + std::string(dtypes[geometry->dtype]) : "",
      .device = device_name(geometry->device, *type),
  };
}

}  // namespace unknot::python
