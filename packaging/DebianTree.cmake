# CPack runs this on the staged tree. It does what Debian's policy asks of a .deb beyond `cmake --install`.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
set(doc ${share}/doc/unknot)

# Debian has the common licences, with which the notices end.
file(READ ${doc}/NOTICES notices)
string(FIND "${notices}" "\n==== /usr/share/common-licenses/" end)
string(SUBSTRING "${notices}" 0 ${end} notices)
file(WRITE ${doc}/copyright "${notices}")
file(REMOVE ${doc}/NOTICES ${doc}/LICENSE)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "unknot (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
  "  * Release ${CPACK_PACKAGE_VERSION}.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
file(MAKE_DIRECTORY ${share}/lintian/overrides)
file(COPY_FILE ${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/unknot)
file(CHMOD ${doc}/changelog ${doc}/copyright ${share}/lintian/overrides/unknot
  PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
file(GLOB pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${doc}/changelog ${pages} COMMAND_ERROR_IS_FATAL ANY)
if(EXISTS ${share}/zsh/site-functions)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
