# The wisp command, and the libraries that it preloads.

# The header's sources one by one. The tool takes those it calls, and lint sees them all.
add_library(wisp_parts STATIC ${header_sources})
target_include_directories(wisp_parts PUBLIC include src)
# In a unity build too, the tool must be able to take only some of the recorder's files.
set(reader_sources ${header_sources})
list(FILTER reader_sources INCLUDE REGEX "/src/(format|util|reader/[a-z]+|chrome)/[^/]*$")
set_source_files_properties(${reader_sources} PROPERTIES UNITY_GROUP reader)
set_target_properties(wisp_parts PROPERTIES UNITY_BUILD_MODE GROUP)

# Makes the target wisp_NAME, with settings for code that runs inside other programs.
function(wisp_add_probes name kind)
  add_library(wisp_${name} ${kind} ${ARGN})
  set_target_properties(wisp_${name} PROPERTIES OUTPUT_NAME wisp-${name} C_VISIBILITY_PRESET hidden
                                                POSITION_INDEPENDENT_CODE ON)
  target_include_directories(wisp_${name} PRIVATE src)
  target_link_libraries(wisp_${name} PRIVATE wisp_header Threads::Threads ${CMAKE_DL_LIBS})
  # Lazy binding would enter the loader from inside a hook.
  target_link_options(wisp_${name} PRIVATE -Wl,-z,now)
  # The loader knows who calls dlopen by the return address, so its interposer must be a tail call.
  target_compile_options(wisp_${name} PRIVATE -O2 -foptimize-sibling-calls)
  # It goes into programs that have no sanitizer, and hides from one by its table of calls.
  target_compile_options(wisp_${name} PRIVATE -fno-sanitize=all -fplt)
  target_link_options(wisp_${name} PRIVATE -fno-sanitize=all)
endfunction()

set(preloaded_libraries)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  file(GLOB preloaded_sources CONFIGURE_DEPENDS src/preload/*.c)
  wisp_add_probes(preloaded OBJECT ${preloaded_sources})
  wisp_add_probes(preload SHARED $<TARGET_OBJECTS:wisp_preloaded>)
  list(APPEND preloaded_libraries wisp_preload)
  # The same with stand-ins for malloc and pthreads, which only some recordings want.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    file(GLOB probe_sources CONFIGURE_DEPENDS src/preload/probes/*.c)
    wisp_add_probes(probed OBJECT ${probe_sources})
    set(probe_objects $<TARGET_OBJECTS:wisp_preloaded> $<TARGET_OBJECTS:wisp_probed>)
    wisp_add_probes(probes SHARED ${probe_objects})
    include(cmake/parallel.cmake)
    # Clang on x86-64 refuses the header without x87.
    set(flags -mgeneral-regs-only -fno-stack-protector)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
      list(APPEND flags $<$<C_COMPILER_ID:Clang>:-mx87>)
    else()
      list(APPEND flags -mno-outline-atomics)
    endif()
    set_property(SOURCE src/preload/probes/call_probes.c src/preload/probes/routines.c
                        src/agent/locals.c PROPERTY COMPILE_OPTIONS ${flags})
    list(APPEND preloaded_libraries wisp_probes wisp_parallel)
  endif()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    include(cmake/agent.cmake)
    list(APPEND preloaded_libraries wisp_agent)
  endif()
endif()

set(tool_folders base capture export files import load model query report serve sql symbols table
                 tsp writer zoom)
list(TRANSFORM tool_folders REPLACE ".+" "src/\\0/*.c")
file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS ${tool_folders})
list(FILTER tool_sources EXCLUDE REGEX "/stage[.]c$")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND tool_sources src/preload/executable.c src/preload/filter.c)
endif()
add_library(wisp_core OBJECT ${tool_sources})
# An archive, so that wisp-traced can bring its own.
add_library(wisp_stages STATIC src/base/stage.c)
target_include_directories(wisp_stages PRIVATE include src)
target_compile_definitions(wisp_stages PRIVATE WISP_DISABLE)
target_link_libraries(wisp_core PUBLIC wisp_stages wisp_parts Threads::Threads m)

include(cmake/embed.cmake)
embed_file(wisp_core flame_graph_script src/export/flame_graph.js)

include(cmake/optional.cmake)
optional_library(
  wisp_core LIBDW
  FOR "naming the functions of ELF programs without llvm-symbolizer"
  HEADER elfutils/libdwfl.h
  LIBRARIES dw elf iberty)

optional_library(
  wisp_core ZYDIS
  FOR "patching programs for record --calls"
  HEADER Zydis/Zydis.h
  LIBRARIES Zydis)

optional_library(
  wisp_core ZSTD
  FOR "compressed traces"
  HEADER zstd.h
  LIBRARIES zstd)

optional_library(
  wisp_core ZLIB
  FOR "gzipped JSON, pprof, and Perfetto's compression"
  HEADER zlib.h
  LIBRARIES z)
optional_library(
  wisp_core YAJL
  FOR "reading JSON, and wisp tsp"
  HEADER yajl/yajl_parse.h
  LIBRARIES yajl)
optional_library(
  wisp_core SQLITE
  FOR "wisp sql"
  HEADER sqlite3.h
  LIBRARIES sqlite3)
optional_library(
  wisp_core CIVETWEB
  FOR "wisp view and wisp tsp"
  HEADER civetweb.h
  LIBRARIES civetweb)
include(cmake/web.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_library(wisp_commands OBJECT ${cli_sources})
target_link_libraries(wisp_commands PRIVATE wisp_core)
add_executable(wisp)
target_link_libraries(wisp PRIVATE wisp_commands wisp_core)
# Unlike the header's sources, these reuse private names.
set_target_properties(wisp_commands wisp_core PROPERTIES UNITY_BUILD OFF)
if(preloaded_libraries)
  add_dependencies(wisp ${preloaded_libraries})
endif()
if(WISP_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_executable(wisp-traced src/base/stage.c $<TARGET_OBJECTS:wisp_objects>)
  target_link_libraries(wisp-traced PRIVATE wisp_commands wisp_core)
endif()
if(WIN32)
  # MinGW's isnan and its like draw this warning for every double.
  target_compile_options(wisp_core PUBLIC -Wno-float-conversion)
  enable_language(RC)
  target_sources(wisp PRIVATE src/cli/wisp.rc)
  # One file to copy, with the stack that other systems give.
  target_link_options(wisp PRIVATE -static -Wl,--stack,8388608)
endif()
