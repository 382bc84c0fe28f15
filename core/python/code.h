// Code objects, copied once however many frames run them.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "core/base/text.h"
#include "core/python/objects.h"

namespace unknot::python {

struct Code {
  Address address;
  Text name;
  Text qualname;  // From 3.11 on.
  Text file;
  int first_line = 0;
  std::string line_table;
};

// Code objects that earlier stops have read, each with a hash of what it points to.
using CodeCache = std::unordered_map<Address, std::pair<size_t, std::shared_ptr<const Code>>>;

// Valid for one stop of the target, since the address of a freed code object is used again.
class CodeReader {
 public:
  explicit CodeReader(const Objects& objects, CodeCache* earlier = nullptr)
      : objects_(objects), earlier_(earlier) {}

  // Null if there is no code object at `address`.
  std::shared_ptr<const Code> read(Address address);

 private:
  std::shared_ptr<const Code> copy(Address address) const;

  const Objects& objects_;
  CodeCache* earlier_;
  std::unordered_map<Address, std::shared_ptr<const Code>> known_;
};

}  // namespace unknot::python
