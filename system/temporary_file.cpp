#include "system/temporary_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace unknot {

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

Descriptor temporary_file() {
  if (Descriptor file{open(temporary_folder().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)}) return file;
  // NFS and Lustre make no file without a name.
  std::string name = temporary_folder() + "/unknot-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) return Descriptor(memfd_create("unknot", MFD_CLOEXEC));
  unlink(name.c_str());
  return file;
}

}  // namespace unknot
