// Descriptors, as /proc/PID/fd and /proc/PID/fdinfo show them.
#pragma once

#include <optional>
#include <vector>

#include "core/target/open_file.h"
#include "system/proc_files.h"

namespace unknot {

// Never touches the file itself, which may lie on a server that has stopped answering.
std::optional<OpenFile> describe_descriptor(const ProcFiles& files, ProcessId process, int number);
// Those of pipes and files, in every other process that we may look into.
std::vector<DescriptorEntry> list_descriptors(const ProcFiles& files);
// Whether reading or writing this end of a pipe would block now.
bool is_pipe_blocked(const ProcFiles& files, ProcessId process, int number, bool writing);
// Nothing before Linux 5.6, or where a sandbox forbids pidfd_getfd.
std::optional<bool> has_socket_timeout(ProcessId process, int number, bool sending);

}  // namespace unknot
