#include "unwind/core_file/core_command.h"

#include "core/capture/limits.h"
#include "core/python/limits.h"
#include "core/target/page_cache.h"
#include "unwind/elf/auxiliary_vector.h"

namespace unknot {
namespace {

// A program starts with argc, argv, a null, the environment, a null and the auxiliary vector on its stack.
// The bytes that AT_RANDOM points at follow.
std::optional<Address> place_of_vector(std::string_view vector, Memory& memory) {
  constexpr uint64_t slack = 64;
  const Address random = auxiliary_value(vector, AT_RANDOM);
  if (!random || vector.size() > limits::name_length) return std::nullopt;
  const Address start((random.value() - vector.size() - slack) / word_bytes * word_bytes);
  const std::string nearby = memory.read_bytes(start, random - start).value_or("");
  const size_t found = nearby.find(vector.substr(0, 2 * sizeof(Elf64_auxv_t)));
  return found != std::string::npos ? std::optional(start + found) : std::nullopt;
}

// unsetenv leaves more nulls, so argv is known by the count before it.
std::optional<Address> place_of_arguments(Address vector, Memory& memory) {
  uint64_t since_null = 0;
  Address place = vector;
  for (size_t step = 0; step < limits::environment_entries; ++step, place = place - word_bytes) {
    const auto value = memory.read<uint64_t>(place - word_bytes);
    if (!value) break;
    if (*value != 0 && *value == since_null) return place;
    since_null = *value == 0 ? 0 : since_null + 1;
  }
  return std::nullopt;
}

}  // namespace

std::string whole_command(const CoreContents& core, Memory& memory) {
  PageCache cached(memory);
  const auto vector = place_of_vector(core.auxiliary_vector, cached);
  const auto arguments = vector ? place_of_arguments(*vector, cached) : std::nullopt;
  if (!arguments) return core.command;
  std::string command;
  for (Address place = *arguments; command.size() < limits::name_length; place = place + word_bytes) {
    const auto argument = cached.read_c_string(cached.follow(place), limits::name_length - command.size());
    if (!argument) break;
    command += *argument + " ";
  }
  command.erase(command.find_last_not_of(' ') + 1);
  return command.starts_with(core.command) ? command : core.command;
}

}  // namespace unknot
