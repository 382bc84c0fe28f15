cmake_minimum_required(VERSION 3.25)
project(unknot VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The plugins live inside debuggers, whose own symbols must never meet ours.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

option(BUILD_TESTING "Build the tests and their fixtures" ON)

# The build tree has the shape of an installed one, so the scripts find their libraries in both.
set(UNKNOT_BIN_DIR bin)
set(UNKNOT_LIB_DIR lib/unknot)
set(UNKNOT_SHARE_DIR share/unknot)
set(UNKNOT_DOC_DIR share/doc/unknot)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${UNKNOT_BIN_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${UNKNOT_LIB_DIR})

include(cmake/Sanitizers.cmake)
include(cmake/Linking.cmake)
include(cmake/Sources.cmake)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# See unknot_group_by_folder. -DCMAKE_UNITY_BUILD=OFF compiles each file alone.
option(CMAKE_UNITY_BUILD "Compile the files of each folder as one unit" ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)  # It takes each such file for a header.
  # In such units, gcc would spend a tenth of its time on collecting garbage. This is in KiB.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:--param=ggc-min-heapsize=524288>)
endif()
function(unknot_build_by_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  set_property(TARGET ${targets} PROPERTY UNITY_BUILD_MODE GROUP)
endfunction()

foreach(folder core layouts system unwind cli lldb_plugin gdb_bridge packaging)
  add_subdirectory(${folder})
  unknot_build_by_folder(${folder})
endforeach()
if(UNKNOT_TOOLCHAIN)
  add_subdirectory(cmake/glibc_2_17)
endif()
set(CMAKE_UNITY_BUILD OFF)  # Each fixture is a program of its own.

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(fixtures)
  add_subdirectory(tests)
endif()
