// Parsing what `unknot print` takes: a name or an address, then any .attribute, [index] and ['key'].
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/result.h"

namespace unknot::python {

struct Step {
  enum class Kind : uint8_t { attribute, index, key };

  Kind kind = Kind::attribute;
  std::string text;  // An attribute's name, a key in UTF-8, or an index in decimal.
  size_t start = 0;  // Where it is in the source, so that errors can quote what came before.
};

struct Expression {
  std::string name;  // Empty if it starts with an address.
  Address address;
  std::vector<Step> steps;
};

Result<Expression> parse_expression(std::string_view source);

}  // namespace unknot::python
