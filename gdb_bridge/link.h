// The C ABI between this library and unknot_gdb_link.py. Each side calls the other by name, in JSON, so a
// new feature adds a function on one side and changes nothing here.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/address.h"

extern "C" {

// The bytes stay valid until the next question. No data means that the user has pressed Ctrl-C.
struct UnknotAnswer {
  const char* data;
  size_t size;
  bool failed;  // Then the data is the message.
};

using UnknotAsk = void (*)(const char* question, const char* arguments, UnknotAnswer* answer);

// Gives a JSON object, which has "error" if the call failed, and stays valid until the next call.
[[gnu::visibility("default")]] const char* unknot_gdb_call(const char* function, const char* arguments,
                                                           UnknotAsk ask);
}

namespace unknot {

// Asks the functions of unknot_gdb_answers.py. It throws if one fails, or after Ctrl-C.
class GdbLink {
 public:
  // One call from the scripts. Calls nest, since gdb may print a value while it answers us.
  class Call;

  nlohmann::json ask(const char* question, const nlohmann::json& arguments);
  // For an answer that is not JSON. Valid until the next question.
  std::string_view ask_bytes(const char* question, const nlohmann::json& arguments);
  bool interrupted() const { return interrupted_; }

 private:
  UnknotAsk ask_ = nullptr;
  bool interrupted_ = false;
};

class GdbLink::Call {
 public:
  Call(GdbLink& link, UnknotAsk ask) : link_(link), outer_(std::exchange(link, {})) { link.ask_ = ask; }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { link_ = outer_; }

 private:
  GdbLink& link_;
  GdbLink outer_;
};

// Text that is not UTF-8 comes as an array of bytes, and unknown text as null.
std::string string_in(const nlohmann::json& value);
Address address_in(const nlohmann::json& value);

}  // namespace unknot
