#include "core/names/demangle.h"

// Without this, libiberty declares a basename that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <charconv>
#include <stdexcept>

#include "core/names/limits.h"

namespace unknot {
namespace {

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

// Back references let a short symbol expand without end. The callback forms of the demanglers own nothing
// but their stack, so an exception can stop them.
std::optional<std::string> run(Demangler demangler, const std::string& symbol, int options) {
  const auto append = [](const char* piece, size_t size, void* opaque) {
    auto& text = *static_cast<std::string*>(opaque);
    if (text.size() > limits::demangled_symbol_bytes) throw std::length_error("symbol");
    text.append(piece, size);
  };
  std::string text;
  try {
    if (demangler(symbol.c_str(), options, append, &text) != 0) return text;
  } catch (const std::length_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

// "_ZN3foo3barIN2at" gives "foo::bar...".
std::optional<std::string> leading_scopes(std::string_view symbol) {
  symbol.remove_prefix(std::min(symbol.find_first_not_of("_ZNKL"), symbol.size()));
  std::string name;
  if (symbol.starts_with("St")) {
    name = "std";
    symbol.remove_prefix(2);
  }
  size_t length = 0;
  while (true) {
    const auto [end, error] = std::from_chars(symbol.data(), symbol.data() + symbol.size(), length);
    if (error != std::errc() || length == 0) break;
    symbol.remove_prefix(static_cast<size_t>(end - symbol.data()));
    name.append(name.empty() ? "" : "::").append(symbol.substr(0, length));
    symbol.remove_prefix(std::min(length, symbol.size()));
  }
  if (name.empty()) return std::nullopt;
  return name + "...";
}

}  // namespace

std::optional<std::string> demangle(std::string_view symbol) {
  if (symbol.starts_with("__Z") || symbol.starts_with("__R")) symbol.remove_prefix(1);  // Mach-O.
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return std::nullopt;
  const std::string mangled(symbol.substr(0, limits::mangled_symbol_bytes));
  // Rust's older symbols are also valid C++ ones, so Rust goes first.
  if (auto name = run(rust_demangle_callback, mangled, DMGL_NO_OPTS)) return name;
  if (!symbol.starts_with("_Z")) return std::nullopt;
  // libiberty's own limit refuses symbols of over 1,024 bytes, and PyTorch has thousands. Ours bounds the
  // depth.
  constexpr int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
  if (auto name = run(cplus_demangle_v3_callback, mangled, options | DMGL_PARAMS)) return name;
  if (auto name = run(cplus_demangle_v3_callback, mangled, options)) return name;
  return leading_scopes(mangled);
}

}  // namespace unknot
