# The toolchain file for programs and plugins that run on glibc 2.17, whatever C++ runtime is there.
# -DUNKNOT_TOOLCHAIN names the folder that scripts/toolchain prints.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES UNKNOT_TOOLCHAIN)
string(REGEX MATCH "[^-]+$" processor "${UNKNOT_TOOLCHAIN}")
set(triple ${processor}-conda-linux-gnu)
if(NOT EXISTS ${UNKNOT_TOOLCHAIN}/bin/${triple}-g++)
  message(FATAL_ERROR "Set UNKNOT_TOOLCHAIN to the folder that scripts/toolchain prints")
endif()

if(NOT processor STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${processor})
endif()
set(CMAKE_C_COMPILER ${UNKNOT_TOOLCHAIN}/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER ${UNKNOT_TOOLCHAIN}/bin/${triple}-g++)

# Nothing of the build machine's is found, but for LLDB's headers, which are the same for every processor.
set(UNKNOT_DEBIAN_ROOT ${UNKNOT_TOOLCHAIN}/debian)
set(CMAKE_FIND_ROOT_PATH ${UNKNOT_DEBIAN_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_LIBRARY_ARCHITECTURE ${processor}-linux-gnu)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${UNKNOT_DEBIAN_ROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${UNKNOT_DEBIAN_ROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pkgconfig)
set(LLDB_INCLUDE_DIR /usr/lib/llvm-19/include CACHE PATH "The folder that holds lldb/API")

# Debian's kernel headers come before the sysroot's, which are too old to name statx and openat2.
foreach(language C CXX)
  set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES
    ${UNKNOT_DEBIAN_ROOT}/usr/include ${UNKNOT_DEBIAN_ROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
  set(CMAKE_${language}_FLAGS_INIT -pthread)
endforeach()

# A plugin's runtime cannot meet its debugger's: it exports none of it, and no exception leaves it.
foreach(kind EXE MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -Wl,--gc-sections,-z,relro,-z,noexecstack")
endforeach()
