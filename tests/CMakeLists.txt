find_package(Catch2 2 REQUIRED)
find_package(rapidcheck REQUIRED)
# Debian's own interpreter has pytest, whatever python3 is first on the PATH.
find_program(TEST_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)

add_subdirectory(fuzz)

# Optimising the tests would double their build time and save nothing.
add_compile_options(-O0)
add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2 rapidcheck nlohmann_json::nlohmann_json)
target_compile_definitions(test_main INTERFACE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# The part of the lldb plugin that needs no lldb.
add_library(unknot_lldb_plugin STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/lldb_plugin/frame_rule.cpp)
target_link_libraries(unknot_lldb_plugin PUBLIC unknot_core)

# The tests mirror the source folders: one Catch2 program for each that has C++ tests.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM unit_tests REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
add_custom_target(unit_tests)
foreach(folder ${folders})
  string(REPLACE "/" "_" name "test_${folder}")
  string(REGEX REPLACE "/.*" "" library ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # The compilers and clang-tidy spend most of their time on the headers.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name} PRIVATE test_main unknot_${library})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${folder} COMMAND ${name})
  set_tests_properties(${folder} PROPERTIES LABELS unit TIMEOUT 1500)
endforeach()

add_executable(dump_bytecode bytecode/dump_bytecode.cpp)
set_target_properties(dump_bytecode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dump_bytecode PRIVATE unknot_system nlohmann_json::nlohmann_json)

# The tests that drive real interpreters, debuggers and cores.
file(GLOB_RECURSE real_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${real_tests})
  add_test(NAME ${file} COMMAND ${TEST_PYTHON} -m pytest -q tests/${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${file} PROPERTIES
    LABELS real TIMEOUT 3000 ENVIRONMENT "UNKNOT_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
