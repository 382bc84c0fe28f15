// What the kernel tells of a process's descriptors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/address.h"

namespace unknot {

struct FileLock {
  enum class Kind : uint8_t { flock, posix, open_file };  // The last two conflict with each other.

  Kind kind = Kind::flock;
  bool exclusive = false;
  int64_t first = 0;
  int64_t last = INT64_MAX;
  ProcessId taker = 0;  // It may have handed the descriptor on. 0 if that is not recorded.

  auto operator<=>(const FileLock&) const = default;
};

struct OpenFile {
  enum class Kind : uint8_t { pipe, socket, other };

  Kind kind = Kind::other;
  std::string name;  // A path, or "pipe:[4711]".
  uint64_t inode = 0;
  bool readable = false;
  bool writable = false;
  std::string protocol;         // Of a socket: "TCP", "UDPv6", "UNIX-STREAM".
  std::vector<FileLock> locks;  // Held through this descriptor.
  std::vector<int> watched;     // The descriptors in an epoll set.
};

// One end of a stream socket whose other end is on this machine too.
struct Connection {
  uint64_t peer = 0;             // Its inode.
  bool has_data_coming = false;  // Something is on its way to this end, or waits to be read.
};

struct DescriptorEntry {
  ProcessId process = 0;
  int number = 0;
  std::string name;  // As in OpenFile.
};

}  // namespace unknot
