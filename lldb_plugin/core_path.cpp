#include "lldb_plugin/core_path.h"

#include <lldb/API/SBThread.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "lldb_plugin/core_notes.h"
#include "lldb_plugin/later_api.h"
#include "lldb_plugin/lldb_symbols.h"

namespace unknot {
namespace {

bool has_threads_of(const CoreNotes& notes, lldb::SBProcess& process) {
  const uint32_t count = process.GetNumThreads();
  for (uint32_t index = 0; index < count; ++index) {
    if (!notes.threads.contains(static_cast<ThreadId>(process.GetThreadAtIndex(index).GetThreadID())))
      return false;
  }
  return count > 0 && notes.threads.size() == count;
}

// lldb maps a core into its own memory. Two cores of one process cannot be told apart by their threads.
std::string mapped_core(lldb::SBProcess& process) {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (const size_t start = line.find('/'); start != line.npos) paths.insert(line.substr(start));
  }
  std::erase_if(paths, [&](const std::string& path) {
    std::error_code error;
    return !std::filesystem::is_regular_file(path, error) || !has_threads_of(read_core_notes(path), process);
  });
  return paths.size() == 1 ? *paths.begin() : "";
}

}  // namespace

std::string core_path(lldb::SBProcess& process) {
  lldb::SBFileSpec (*get)(lldb::SBProcess*) = nullptr;
  if (find_call("_ZN4lldb9SBProcess11GetCoreFileEv", get)) return path_of(get(&process));
  // lldb's own backtrace asks once for each frame.
  thread_local std::pair<uint32_t, std::string> last;
  if (last.first != process.GetUniqueID()) last = {process.GetUniqueID(), mapped_core(process)};
  return last.second;
}

}  // namespace unknot
