# What is installed besides the programs and plugins, and the packages that hold it all.
include(Notices.cmake)
include(Library.cmake)
include(Manual.cmake)
include(Packages.cmake)
include(Wheel.cmake)

# All that is installed, without the tests.
add_custom_target(installed)
foreach(target unknot unknot-layout unknot_gdb unknot_lldb manual)
  if(TARGET ${target})
    add_dependencies(installed ${target})
  endif()
endforeach()
