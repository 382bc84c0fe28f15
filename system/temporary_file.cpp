#include "system/temporary_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>

namespace unknot {

Descriptor temporary_file() {
  const char* folder = std::getenv("TMPDIR");
  Descriptor file(open(folder != nullptr ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  return file ? std::move(file) : Descriptor(memfd_create("unknot", MFD_CLOEXEC));
}

}  // namespace unknot
