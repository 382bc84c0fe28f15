# A .deb and a tarball of the installed tree. scripts/package makes them.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT unknot CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells why a Python program with native code hangs or crashed")
set(CPACK_PACKAGE_DESCRIPTION
"unknot shows each thread as one stack of Python and C/C++ frames, and names
the cause of a hang or crash. It reads a live process, a core, a distributed
job or a pasted backtrace, from the shell and inside lldb and gdb.")
string(TOLOWER unknot-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(UNKNOT_TOOLCHAIN)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.17)")  # dpkg-shlibdeps would judge by the build machine's.
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "gdb, lldb-19 | lldb, python3-lldb-19 | python3-lldb, libdebuginfod1, libexpected-dev, libfmt-dev, libiberty-dev")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/DebianTree.cmake)
include(CPack)
