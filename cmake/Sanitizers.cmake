# With -DUNKNOT_SANITIZE=ON and clang, one tree serves the fuzzers and the unit tests under ASan and UBSan.
option(UNKNOT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer, for scripts/fuzz" OFF)
if(NOT UNKNOT_SANITIZE)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "UNKNOT_SANITIZE needs clang, for libFuzzer. scripts/fuzz sets such a tree up.")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
# ASan cannot see an index that is past a view's end but inside its buffer.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# clang reports a deprecation inside libstdc++ 12's own stable algorithms.
add_compile_options(-Wno-deprecated-declarations)

function(unknot_instrument_libraries)
  foreach(library unknot_core unknot_system unknot_unwind)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endfunction()
cmake_language(DEFER CALL unknot_instrument_libraries)
