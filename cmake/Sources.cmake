# Sets `variable` to the C++ sources in and below the current folder.
macro(unknot_sources variable)
  file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  unknot_group_by_folder(${${variable}})
endmacro()

# Each top-level folder, and each folder of core/, is compiled as one unit with all that is below it. Parsing the
# same headers and instantiating the same templates for each file took most of the build's time. So file-local
# names must differ within a unit.
function(unknot_group_by_folder)
  foreach(source ${ARGN})
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    string(REGEX MATCH "^(core/)?[^/]+" folder ${path})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Builds the files that match `pattern` into `target`, as
# `std::span<const EmbeddedFile> unknot::<function>()`. See core/base/embedded.h.
function(unknot_embed target function pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(path ${files})
    cmake_path(GET path FILENAME name)
    file(READ ${path} content)
    string(APPEND entries "      {\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()

# Puts a data file or script into share/unknot, in the build tree and when installed.
function(unknot_share file)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${UNKNOT_SHARE_DIR}/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${UNKNOT_SHARE_DIR})
endfunction()
