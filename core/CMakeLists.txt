find_package(CLI11 REQUIRED)
find_package(tl-expected REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(IBERTY_INCLUDE_DIR libiberty/demangle.h REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Demangler.cmake)

unknot_sources(sources)
# A unit costs seconds however small it is, so the small folders share theirs.
file(GLOB_RECURSE model base/*.cpp graph/*.cpp job/*.cpp names/*.cpp rules/*.cpp snapshot/*.cpp target/*.cpp torch/*.cpp)
set_source_files_properties(${model} PROPERTIES UNITY_GROUP core_model)
file(GLOB_RECURSE analysis reading/*.cpp wording/*.cpp)
set_source_files_properties(${analysis} PROPERTIES UNITY_GROUP core_diagnose)
# Each processor has the same parts, under the same file-local names.
set_source_files_properties(target/processor/aarch64.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(unknot_core STATIC ${sources})
target_include_directories(unknot_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_include_directories(unknot_core SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR} ${UTF8CPP_INCLUDE_DIR}
  ${PROTOZERO_INCLUDE_DIR} ${IBERTY_INCLUDE_DIR})
target_link_libraries(unknot_core
  PUBLIC tl::expected
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> unknot::demangler)
unknot_build_in_fmt(unknot_core)

# What earlier releases installed and unknot itself no longer uses.
file(GLOB_RECURSE released CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/compat/*.cpp)
target_sources(unknot_core PRIVATE ${released})
set_source_files_properties(${released} PROPERTIES UNITY_GROUP compat)
target_include_directories(unknot_core PRIVATE ${PROJECT_SOURCE_DIR}/compat)

unknot_builds_in(CLI/CLI.hpp nlohmann/json.hpp tl/expected.hpp toml++/toml.h utf8cpp/utf8.h protozero/pbf_writer.hpp
  ${IBERTY_LIBRARY})
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS UNKNOT_VERSION="${PROJECT_VERSION}")

unknot_embed(unknot_core builtin_layouts ${PROJECT_SOURCE_DIR}/layouts/tables/*.json)
unknot_embed(unknot_core builtin_opcodes ${PROJECT_SOURCE_DIR}/layouts/opcodes/*.json)
unknot_embed(unknot_core builtin_rules ${CMAKE_CURRENT_SOURCE_DIR}/rules/builtin/*.toml)

# The page's Content-Security-Policy admits its style and its scripts by their hashes.
set(html ${CMAKE_CURRENT_SOURCE_DIR}/report/html)
unknot_embed(unknot_core html_style ${html}/page.css)
unknot_embed(unknot_core html_script ${html}/page.js)
unknot_embed(unknot_core html_flame_script ${html}/flame.js)
file(SHA256 ${html}/flame.js flame_hash)
file(SHA256 ${html}/page.css style_hash)
file(SHA256 ${html}/page.js script_hash)
set_source_files_properties(${html}/html_page.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "HTML_STYLE_SHA256=\"${style_hash}\";HTML_SCRIPT_SHA256=\"${script_hash}\";HTML_FLAME_SHA256=\"${flame_hash}\"")
