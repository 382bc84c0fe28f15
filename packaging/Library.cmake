# The core library, its headers, and what find_package(unknot) reads.
include(CMakePackageConfigHelpers)

set_target_properties(unknot_core PROPERTIES EXPORT_NAME core)
target_compile_features(unknot_core INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
target_link_libraries(unknot_core INTERFACE $<INSTALL_INTERFACE:fmt::fmt>)
install(TARGETS unknot_core EXPORT unknot ARCHIVE DESTINATION ${UNKNOT_LIB_DIR} INCLUDES DESTINATION include/unknot)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/core/*.h)
# The readers of JSON logs share these, and a user of the library need not have nlohmann-json.
list(REMOVE_ITEM headers core/transcript/ips_report.h core/transcript/log_value.h)
# The released core/base/limits.h has the limits of the other folders too.
foreach(header ${headers} layouts/fields.h cli/limits.h system/limits.h unwind/limits.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION include/unknot/${folder})
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/compat/core DESTINATION include/unknot FILES_MATCHING PATTERN *.h)

# A release keeps all that the earlier ones offered.
write_basic_package_version_file(unknot-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT unknot NAMESPACE unknot:: FILE unknot-targets.cmake DESTINATION lib/cmake/unknot)
install(FILES unknot-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/unknot-config-version.cmake
  ${PROJECT_SOURCE_DIR}/cmake/Demangler.cmake DESTINATION lib/cmake/unknot)

# Only for the linters. The tests build the example against an installed tree.
add_library(example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/verdict/verdict.cpp)
target_link_libraries(example PRIVATE unknot_core)
target_sources(example PRIVATE ${PROJECT_SOURCE_DIR}/tests/compatibility/library_0_1.cpp)
target_include_directories(example PRIVATE ${PROJECT_SOURCE_DIR}/compat)
