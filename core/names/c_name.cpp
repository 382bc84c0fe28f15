#include "core/names/c_name.h"

#include <algorithm>
#include <array>

#include "core/names/cython_name.h"

namespace unknot {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

void skip_any_of(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// Other dots stay: Go's names have them.
std::string_view without_clone_suffix(std::string_view symbol) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {"cold", "warm", "isra", "part", "constprop", "lto_priv", "llvm", "localalias", "_omp_fn", "__uniq",
       "clone", "specialized", "omp_outlined"});
  for (size_t dot = symbol.find('.', 1); dot != symbol.npos;) {
    const size_t next = symbol.find('.', dot + 1);
    const std::string_view word = symbol.substr(dot + 1, next - dot - 1);
    const bool is_number = !word.empty() && word.find_first_not_of("0123456789") == word.npos;
    if (is_number || std::ranges::find(suffixes, word) != suffixes.end()) return symbol.substr(0, dot);
    dot = next;
  }
  return symbol;
}

// Many of glibc's names with underscores are public as they are (__assert_fail), so only known aliases lose
// them.
std::string_view without_glibc_alias(std::string_view symbol) {
  constexpr auto functions = std::to_array<std::string_view>(
      {"accept", "accept4",  "calloc",        "clock_gettime", "clock_nanosleep", "clone",       "clone3",
       "close",  "connect",  "epoll_pwait",   "epoll_wait",    "fcntl",           "fcntl64",     "flock",
       "fork",   "free",     "fsync",         "ioctl",         "malloc",          "memalign",    "mmap",
       "mmap64", "munmap",   "nanosleep",     "open",          "open64",          "pause",       "poll",
       "ppoll",  "pread",    "pread64",       "pselect",       "pwrite",          "pwrite64",    "read",
       "readv",  "realloc",  "recv",          "recvfrom",      "recvmsg",         "sched_yield", "select",
       "send",   "sendmsg",  "sendto",        "sigsuspend",    "sigtimedwait",    "sigwait",     "sleep",
       "system", "vfork",    "wait",          "wait4",         "waitid",          "waitpid",     "write",
       "writev", "sem_wait", "sem_timedwait", "sem_clockwait"});
  take_prefix(symbol, "__GI_");
  if (!symbol.starts_with("__")) return symbol;
  std::string_view bare = symbol;
  skip_any_of(bare, "_");
  if (!take_prefix(bare, "libc_")) take_prefix(bare, "new_");
  const bool is_public =
      bare.starts_with("pthread_") || std::ranges::find(functions, bare) != functions.end();
  return is_public ? bare : symbol;
}

}  // namespace

std::string c_name(std::string_view symbol) {
  symbol = without_clone_suffix(symbol);
  return cython_name(symbol).value_or(std::string(without_glibc_alias(symbol)));
}

}  // namespace unknot
