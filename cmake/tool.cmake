# The wisp command, and the library that it preloads.

# The header's sources one by one. The tool takes those it calls, and lint sees them all.
add_library(wisp_parts STATIC ${header_sources})
target_include_directories(wisp_parts PUBLIC include src)
# In a unity build too, the tool must be able to take only some of the recorder's files.
set(reader_sources ${header_sources})
list(FILTER reader_sources INCLUDE REGEX "/src/(format|decode|chrome)/[^/]*$")
set_source_files_properties(${reader_sources} PROPERTIES UNITY_GROUP reader)
set_target_properties(wisp_parts PROPERTIES UNITY_BUILD_MODE GROUP)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(wisp_preload SHARED src/probes/preload.c src/probes/catches.c src/probes/jumps.c
                                  src/probes/unloading.c)
  set_target_properties(wisp_preload PROPERTIES OUTPUT_NAME wisp-preload C_VISIBILITY_PRESET hidden)
  target_include_directories(wisp_preload PRIVATE src)
  target_link_libraries(wisp_preload PRIVATE wisp_header ${CMAKE_DL_LIBS})
  # Lazy binding would enter the loader from inside a hook.
  target_link_options(wisp_preload PRIVATE -Wl,-z,now)
  # It goes into programs that have no sanitizer.
  target_compile_options(wisp_preload PRIVATE -fno-sanitize=all)
  target_link_options(wisp_preload PRIVATE -fno-sanitize=all)
endif()

file(GLOB tool_sources CONFIGURE_DEPENDS src/base/*.c src/capture/*.c src/trace/*.c src/table/*.c
     src/analyse/*.c src/export/*.c src/symbols/*.c)
add_library(wisp_core OBJECT ${tool_sources})
target_link_libraries(wisp_core PUBLIC wisp_parts Threads::Threads m)

include(cmake/optional.cmake)
optional_library(
  wisp_core LIBDW
  FOR "naming the functions of ELF programs without llvm-symbolizer"
  HEADER elfutils/libdwfl.h
  LIBRARIES dw elf
  ALSO stdc++)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(wisp ${cli_sources})
target_link_libraries(wisp PRIVATE wisp_core)
# Unlike the header's sources, these reuse private names.
set_target_properties(wisp wisp_core PROPERTIES UNITY_BUILD OFF)
if(TARGET wisp_preload)
  add_dependencies(wisp wisp_preload)
endif()
if(WIN32)
  # MinGW's isnan and its like draw this warning for every double.
  target_compile_options(wisp_core PRIVATE -Wno-float-conversion)
  enable_language(RC)
  target_sources(wisp PRIVATE src/cli/wisp.rc)
  # One file to copy, with the stack that other systems give.
  target_link_options(wisp PRIVATE -static -Wl,--stack,8388608)
endif()
