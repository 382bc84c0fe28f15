# Links libraries into the programs where their archives are there, so that one file runs on any machine with
# glibc, and starts sooner. packaging/Notices.cmake gathers the licences of all that is built in.
include(CMakeDependentOption)
cmake_dependent_option(UNKNOT_STATIC "Link every library but glibc into the programs" ON
  "CMAKE_SYSTEM_NAME STREQUAL Linux;NOT UNKNOT_SANITIZE" OFF)

# Records that code from these archives or headers ends up in what we install.
function(unknot_builds_in)
  foreach(file ${ARGN})
    unset(path)
    find_file(path ${file} NO_CACHE)
    if(IS_ABSOLUTE ${file})
      set(path ${file})
    endif()
    if(path)
      set_property(GLOBAL APPEND PROPERTY UNKNOT_BUILT_IN ${path})
    endif()
  endforeach()
endfunction()

# Sets `variable` to the archives of the named libraries, or to nothing unless all are there.
function(unknot_find_archives variable)
  set(${variable} "" PARENT_SCOPE)
  if(NOT UNKNOT_STATIC)
    return()
  endif()
  list(REMOVE_ITEM ARGN c dl m pthread rt)
  foreach(name ${ARGN})
    unset(archive)
    find_library(archive lib${name}.a NO_CACHE)
    if(NOT archive)
      message(STATUS "There is no lib${name}.a, so the programs need shared libraries besides glibc")
      return()
    endif()
    list(APPEND archives ${archive})
  endforeach()
  unknot_builds_in(${archives})
  set(${variable} ${archives} PARENT_SCOPE)
endfunction()

# Links `target` to pkg-config's modules.
function(unknot_link_modules target)
  pkg_check_modules(${target}_modules REQUIRED IMPORTED_TARGET ${ARGN})
  unknot_find_archives(archives ${${target}_modules_STATIC_LIBRARIES})
  if(archives)
    set_target_properties(PkgConfig::${target}_modules PROPERTIES INTERFACE_LINK_LIBRARIES "${archives}")
  endif()
  target_link_libraries(${target} PRIVATE PkgConfig::${target}_modules)
endfunction()

# The plugins of a build from source share their debugger's C++ runtime. Portable.cmake gives them their own.
function(unknot_link_runtime program)
  if(NOT UNKNOT_STATIC)
    return()
  endif()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
    OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(IS_ABSOLUTE "${archive}")
    target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
    if(NOT UNKNOT_TOOLCHAIN)
      target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/arc4random.c)
    endif()
  endif()
endfunction()

# Debian has no archive of fmt, and its header-only form slows down the build of every file. So we compile
# it once, in the releases for which we know what that takes.
function(unknot_build_in_fmt library)
  unknot_builds_in(fmt/core.h)
  if(NOT fmt_VERSION MATCHES "^9\\.")
    target_link_libraries(${library} PUBLIC $<BUILD_INTERFACE:fmt::fmt-header-only>)
    return()
  endif()
  target_sources(${library} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/fmt_library.cpp)
  target_compile_definitions(${library} PUBLIC
    $<BUILD_INTERFACE:$<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>>)
  target_include_directories(${library} SYSTEM PUBLIC
    $<BUILD_INTERFACE:$<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>>)
endfunction()
