# What unknot and Debian's static libraries use of later releases of glibc. Only portable builds have this.
add_library(later_glibc OBJECT functions.c)
foreach(target unknot unknot-layout unknot_gdb unknot_lldb)
  target_link_libraries(${target} PRIVATE later_glibc rt)
endforeach()
target_compile_options(unknot_system PUBLIC -include ${CMAKE_CURRENT_SOURCE_DIR}/declarations.h)

add_library(start_by_loader OBJECT constructors.c streams.c)
target_link_options(start_by_loader INTERFACE LINKER:--wrap=__libc_csu_init)
foreach(program unknot unknot-layout)
  target_link_libraries(${program} PRIVATE start_by_loader)
endforeach()
