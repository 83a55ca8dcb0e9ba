# CPack runs this on the files that it is about to pack. Debian keeps three of them elsewhere.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

# Without it, CPack would quietly leave out Depends.
find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
  message(FATAL_ERROR "A .deb needs the package dpkg-dev. For the tarball alone: cpack -G TGZ")
endif()

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/doc/wisp/LICENSE ${share}/doc/wisp/copyright)
if(EXISTS ${share}/man/man1/wisp.1)
  execute_process(COMMAND gzip -9n ${share}/man/man1/wisp.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
