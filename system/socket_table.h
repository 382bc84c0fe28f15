// The addresses and peers of sockets, from the tables in /proc/PID/net.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "core/target/open_file.h"
#include "system/proc_files.h"

namespace unknot {

// By inode: "to 10.0.0.7:29500 (TCP)", "on 0.0.0.0:8080 (TCP)", "on /run/app.sock (Unix)".
std::unordered_map<uint64_t, std::string> read_socket_table(const ProcFiles& files, ProcessId process,
                                                            std::string_view protocol);

// By inode. Unix sockets are known only in our own network namespace.
std::unordered_map<uint64_t, Connection> read_connections(const ProcFiles& files, ProcessId process,
                                                          std::string_view protocol);

}  // namespace unknot
