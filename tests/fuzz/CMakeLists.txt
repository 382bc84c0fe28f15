# A libFuzzer program for each *_fuzzer.cpp. Only a sanitized tree builds them; any other tree just lists
# their compile commands, for clang-tidy.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
add_compile_options(-O1)
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL every_page.cpp python_image.cpp word_mutator.cpp)
target_link_libraries(fuzz_support PUBLIC unknot_unwind)
add_executable(record_python_image EXCLUDE_FROM_ALL record_python_image.cpp)
target_link_libraries(record_python_image PRIVATE fuzz_support)

foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
