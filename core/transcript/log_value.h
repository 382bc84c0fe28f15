// A JSON record of a log, in which any member may be missing or of another type.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace unknot::transcript {

using LogValue = nlohmann::json;

inline const LogValue& member_of(const LogValue& object, const char* key) {
  static const LogValue none;
  return object.is_object() && object.contains(key) ? object[key] : none;
}

// A string or a number. Empty for anything else.
inline std::string text_of(const LogValue& object, const char* key) {
  const LogValue& value = member_of(object, key);
  return value.is_string() ? value.get<std::string>() : value.is_number_integer() ? value.dump() : "";
}

}  // namespace unknot::transcript
