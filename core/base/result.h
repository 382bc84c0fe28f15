// How a step that can fail says so.
#pragma once

#include <cstdint>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace unknot {

// For a caller that treats some failures specially. The wording of a message is for people only.
enum class ErrorKind : uint8_t {
  other,
  unrelated_input,  // The file is intact, but is no core, saved report or backtrace.
  no_job,
  several_jobs,
};

struct Error {
  std::string cause;
  std::string remedy;  // What the user can do about it; empty if nothing helps.
  bool wrong_usage = false;
  ErrorKind kind = ErrorKind::other;
};

// The cause and the remedy, as a warning gives them.
inline std::string in_one_line(const Error& error) {
  return error.remedy.empty() ? error.cause : error.cause + ". " + error.remedy;
}

template <class T>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(std::string cause, std::string remedy = {}) {
  return tl::unexpected(Error{std::move(cause), std::move(remedy)});
}

inline tl::unexpected<Error> fail_as(ErrorKind kind, std::string cause, std::string remedy = {}) {
  return tl::unexpected(Error{std::move(cause), std::move(remedy), false, kind});
}

inline tl::unexpected<Error> fail_usage(std::string cause, std::string remedy = {}) {
  return tl::unexpected(Error{std::move(cause), std::move(remedy), true});
}

}  // namespace unknot
