# What `cmake --install` gives. Nothing in it names the prefix, so the folder can move.

install(FILES ${single_headers} TYPE INCLUDE)
install(FILES src/library/wisp.c DESTINATION ${CMAKE_INSTALL_DATADIR}/wisp)
install(DIRECTORY backends DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/wisp)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

target_include_directories(wisp_header INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(wisp_backends
                           INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wisp/backends>)
install(TARGETS ${wisp_libraries} EXPORT wisp)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(wisp-config-version.cmake COMPATIBILITY AnyNewerVersion)
# Not as wisp-config.cmake: it loads every file that begins with its name, the version's too.
install(
  EXPORT wisp
  NAMESPACE wisp::
  FILE wisp-targets.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/wisp)
install(FILES cmake/wisp-config.cmake ${PROJECT_BINARY_DIR}/wisp-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/wisp)

file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library wisp_static wisp_hooks)
  if(TARGET ${library})
    get_target_property(pc_name ${library} OUTPUT_NAME)
    configure_file(cmake/wisp.pc.in pkgconfig/${pc_name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${pc_name}.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  endif()
endforeach()

if(NOT WISP_BUILD_TOOL)
  return()
endif()

set_target_properties(wisp PROPERTIES EXPORT_NAME tool)
install(TARGETS wisp EXPORT wisp)
if(preloaded_libraries)
  install(TARGETS ${preloaded_libraries} DESTINATION ${CMAKE_INSTALL_LIBDIR}/wisp)
endif()
if(TARGET wisp_gomp)
  install(TARGETS wisp_gomp DESTINATION ${CMAKE_INSTALL_LIBDIR}/wisp/openmp)
endif()

# The tool prints its own man page and completion scripts.
set(WISP_NATIVE_TOOL
    ""
    CACHE FILEPATH "For a cross build: this version of wisp, built for this machine")
if(WISP_NATIVE_TOOL)
  set(printer ${WISP_NATIVE_TOOL})
elseif(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(printer wisp)
else()
  message(NOTICE "wisp: no man page or shell completion will be installed, since the tool cannot "
          "run here; set WISP_NATIVE_TOOL or CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()

# Installs as FOLDER/NAME what the tool prints for the remaining arguments.
function(wisp_install_printed folder name)
  set(file ${PROJECT_BINARY_DIR}/help/${name})
  add_custom_command(
    OUTPUT ${file}
    COMMAND ${printer} ${ARGN} > ${file}
    DEPENDS ${printer}
    COMMENT "Generating ${name}"
    VERBATIM)
  target_sources(wisp_help PRIVATE ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/help)
add_custom_target(wisp_help ALL)
wisp_install_printed(${CMAKE_INSTALL_MANDIR}/man1 wisp.1 manual)
wisp_install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions wisp.bash completion bash)
wisp_install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions _wisp completion zsh)
wisp_install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d wisp.fish completion fish)
