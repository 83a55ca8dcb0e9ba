# The single header, and the recorder's libraries, which are made from it.

file(GLOB_RECURSE header_sources CONFIGURE_DEPENDS src/format/*.c src/util/*.c src/reader/*.c
     src/chrome/*.c src/os/*.c src/recorder/*.c)
list(FILTER header_sources EXCLUDE REGEX "/recorder/bare/[^/]*$")
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS include/*.h src/format/* src/util/* src/reader/*
     src/chrome/* src/os/* src/recorder/* src/library/*)

# Generates the header NAME, with the remaining arguments as options for the script.
function(wisp_amalgamate name)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/${name}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${PROJECT_BINARY_DIR}/${name}
            ${ARGN} -P ${PROJECT_SOURCE_DIR}/cmake/amalgamate.cmake
    DEPENDS ${all_sources} cmake/amalgamate.cmake LICENSE
    COMMENT "Generating ${name}"
    VERBATIM)
endfunction()

wisp_amalgamate(wisp.h)
wisp_amalgamate(wisp_bare.h -DBARE=ON)
set(single_headers ${PROJECT_BINARY_DIR}/wisp.h ${PROJECT_BINARY_DIR}/wisp_bare.h)
add_custom_target(wisp_header_file ALL DEPENDS ${single_headers})
configure_file(src/library/wisp.c wisp.c COPYONLY)

# Makes the target wisp_NAME, which users know as wisp::PUBLIC_NAME.
function(wisp_add_library name public_name)
  add_library(wisp_${name} ${ARGN})
  add_library(wisp::${public_name} ALIAS wisp_${name})
  set_target_properties(wisp_${name} PROPERTIES EXPORT_NAME ${public_name})
  if(NOT name STREQUAL "header")
    target_link_libraries(wisp_${name} INTERFACE wisp_header)
  endif()
  set(wisp_libraries
      ${wisp_libraries} wisp_${name}
      PARENT_SCOPE)
endfunction()

set(wisp_libraries)
wisp_add_library(header header INTERFACE)
add_dependencies(wisp_header wisp_header_file)
target_include_directories(wisp_header INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>)
if(MSVC)
  target_compile_features(wisp_header INTERFACE c_std_11)
endif()

# The Pico SDK gives this only to what links it, and the number of cores follows from it.
if(CMAKE_SYSTEM_NAME STREQUAL "PICO" OR PICO_ON_DEVICE)
  target_compile_definitions(wisp_header INTERFACE PICO_ON_DEVICE=1)
endif()

wisp_add_library(backends backends INTERFACE)
target_include_directories(wisp_backends
                           INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends>)

# Inside another project, only what it links is built.
set(on_demand)
if(NOT WISP_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()

get_property(has_shared_libraries GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
if(CMAKE_SYSTEM_NAME MATCHES "^(Generic|PICO)")
  set(has_shared_libraries OFF)
endif()

# Compiled once, for all three libraries.
add_library(wisp_objects OBJECT ${on_demand} src/library/wisp.c)
set_target_properties(wisp_objects PROPERTIES POSITION_INDEPENDENT_CODE ${has_shared_libraries}
                                              C_VISIBILITY_PRESET default)
target_link_libraries(wisp_objects PRIVATE wisp_header)

wisp_add_library(static wisp STATIC ${on_demand} $<TARGET_OBJECTS:wisp_objects>)
set_target_properties(wisp_static PROPERTIES OUTPUT_NAME wisp)

# The hooks of -finstrument-functions, and the recorder for a program that has none of its own.
if(NOT MSVC)
  wisp_add_library(hooks hooks STATIC ${on_demand} src/library/hooks.c
                   $<TARGET_OBJECTS:wisp_objects>)
  set_target_properties(wisp_hooks PROPERTIES POSITION_INDEPENDENT_CODE ${has_shared_libraries}
                                              OUTPUT_NAME wisp-hooks)
  target_link_libraries(wisp_hooks PRIVATE wisp_header)
endif()

# MinGW exports all that is in a DLL, which would then clash with its program's copy. GCC's linker
# must be told of each library. Clang, whose linker may lack that option, notes what is hidden.
set(shared_sources $<TARGET_OBJECTS:wisp_objects>)
set(keep_private)
if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set(keep_private -Wl,--exclude-libs=libwisp.a:libwisp-hooks.a)
  target_link_options(wisp_static INTERFACE ${keep_private})
  target_link_options(wisp_hooks INTERFACE ${keep_private})
elseif(MINGW)
  set_target_properties(wisp_objects PROPERTIES C_VISIBILITY_PRESET hidden)
  set(shared_sources src/library/wisp.c)
endif()

if(has_shared_libraries)
  wisp_add_library(shared shared SHARED ${on_demand} ${shared_sources})
  target_link_libraries(wisp_shared PRIVATE wisp_header)
  set_target_properties(wisp_shared PROPERTIES C_VISIBILITY_PRESET default)
  # Programs inline a part of the recorder, so they need their own minor version.
  set_target_properties(
    wisp_shared
    PROPERTIES OUTPUT_NAME wisp
               VERSION ${PROJECT_VERSION}
               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(MSVC)
    set_target_properties(wisp_shared PROPERTIES ARCHIVE_OUTPUT_NAME wisp-shared
                                                 WINDOWS_EXPORT_ALL_SYMBOLS ON)
    target_compile_definitions(wisp_shared INTERFACE WISP_DLL)
  elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Some linkers and C libraries would add names of their own.
    target_link_options(wisp_shared PRIVATE
                        -Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
  endif()
endif()
