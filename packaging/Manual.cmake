# The docs, and the man page and completions, which the program prints from its table of commands.
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${UNKNOT_DOC_DIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${UNKNOT_DOC_DIR})
install(FILES unknot-layout.1 DESTINATION share/man/man1)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "The man page and the completions are left out, because the program cannot run here")
  return()
endif()

# Makes `path` from the output of `unknot ARGN`.
function(unknot_print path)
  set(file ${PROJECT_BINARY_DIR}/${path})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(OUTPUT ${file} COMMAND unknot ${ARGN} > ${file} DEPENDS unknot VERBATIM)
  target_sources(manual PRIVATE ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

add_custom_target(manual ALL)
unknot_print(share/man/man1/unknot.1 manual man)
unknot_print(share/bash-completion/completions/unknot completion bash)
unknot_print(share/zsh/site-functions/_unknot completion zsh)
