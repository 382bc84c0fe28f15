# What a wheel holds besides the Python package. pip puts these into the environment's bin and share.
# scikit-build-core names the folders; see pyproject.toml.
if(NOT SKBUILD)
  return()
endif()
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS unknot unknot-layout RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_wheel})
# Beside their scripts, because `pip install --target` drops what a wheel has for lib.
foreach(plugin unknot_gdb unknot_lldb)
  if(TARGET ${plugin})
    install(TARGETS ${plugin} LIBRARY DESTINATION ${SKBUILD_DATA_DIR}/${UNKNOT_SHARE_DIR} ${in_wheel})
  endif()
endforeach()
# The debuggers' scripts, the notices, the man page and the completions.
install(DIRECTORY ${PROJECT_BINARY_DIR}/share DESTINATION ${SKBUILD_DATA_DIR} ${in_wheel}
  PATTERN __pycache__ EXCLUDE)
