#include "core/python/bytecode/outputs.h"

#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

std::string_view class_name_of(Types& types, Address object) {
  const Type* type = types.of(object);
  return type != nullptr ? std::string_view(type->full_name) : "";
}

bool has_no_filter(Types& types, Address filterer) {
  const auto filters = items_of(types, types.own_attribute(filterer, "filters"), 0);
  return filters && filters->total == 0;
}

}  // namespace

std::optional<int> descriptor_of_file(Types& types, Address file) {
  const Objects& objects = types.objects;
  if (class_name_of(types, file) == "_io.TextIOWrapper")
    file = objects.pointer(file, objects.layout.text_file_buffer);
  if (class_name_of(types, file).starts_with("_io.Buffered")) file = types.own_attribute(file, "raw");
  if (class_name_of(types, file) != "_io.FileIO") return std::nullopt;
  const auto descriptor = objects.get_signed(file, objects.layout.raw_file_descriptor);
  return descriptor ? std::optional(static_cast<int>(*descriptor)) : std::nullopt;
}

std::optional<std::vector<Address>> files_of_logger(Types& types, Address logger, Address standard_error) {
  if (!has_no_filter(types, logger)) return std::nullopt;
  std::vector<Address> files;
  for (size_t depth = 0; !types.is(logger, Kind::singleton); ++depth) {
    const auto handlers = items_of(types, types.own_attribute(logger, "handlers"), limits::log_handlers);
    if (!handlers || handlers->total > limits::log_handlers || depth > limits::log_handlers)
      return std::nullopt;
    for (const Address handler : handlers->values) {
      const std::string_view name = class_name_of(types, handler);
      if (name == "logging.NullHandler") continue;
      const bool only_writes = name == "logging.StreamHandler" || name == "logging.FileHandler" ||
                               (name.starts_with("logging.") && types.inherits(handler, "FileHandler"));
      if (!only_writes || !has_no_filter(types, handler)) return std::nullopt;
      files.push_back(types.own_attribute(handler, "stream"));
    }
    logger = types.own_attribute(logger, "parent");
  }
  if (files.empty()) files.push_back(standard_error);
  return files;
}

}  // namespace unknot::python
