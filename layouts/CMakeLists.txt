# A program of its own: libdwarf and libdw export the same names, so they must never share a process.
find_path(DWARF_INCLUDE_DIR libdwarf/libdwarf.h REQUIRED)
unknot_find_archives(dwarf_libraries dwarf elf z)
if(NOT dwarf_libraries)
  find_library(DWARF_LIBRARY dwarf REQUIRED)
  set(dwarf_libraries ${DWARF_LIBRARY})
endif()

unknot_sources(sources)
add_executable(unknot-layout ${sources})
target_include_directories(unknot-layout PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(unknot-layout SYSTEM PRIVATE ${DWARF_INCLUDE_DIR})
target_link_libraries(unknot-layout PRIVATE ${dwarf_libraries})
unknot_build_in_fmt(unknot-layout)
unknot_link_runtime(unknot-layout)
install(TARGETS unknot-layout DESTINATION ${UNKNOT_BIN_DIR})
unknot_share(layout_probe.c)

# Never linked. It is here so that the compiler and the linters see the probe.

if(BUILD_TESTING)
  pkg_check_modules(python REQUIRED IMPORTED_TARGET python3)
  add_library(layout_probe OBJECT layout_probe.c)
  target_link_libraries(layout_probe PRIVATE PkgConfig::python)
endif()
