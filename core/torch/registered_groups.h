// The process groups that torch.distributed has made. Finding them needs no threads, and so no stop.
#pragma once

#include <vector>

#include "core/python/objects.h"

namespace unknot {

struct RegisteredGroup {
  std::vector<Address> backends;
  Text name;
  std::vector<int> members;  // The global ranks, in the group's order. Empty if they cannot be read.
};

std::vector<RegisteredGroup> read_registered_groups(const python::Objects& objects, Address interpreter);

}  // namespace unknot
