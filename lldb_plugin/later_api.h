// Calls that only later releases of lldb have. Older ones would refuse to load a library that names them.
#pragma once

#include <dlfcn.h>

namespace unknot {

// False, and null, where this release lacks it.
template <class Function>
bool find_call(const char* mangled_name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, mangled_name));
  return function != nullptr;
}

}  // namespace unknot
