# Each file in programs/ is a program for the tests to trace, and each lib*.c a library to load.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 11)
file(GLOB programs CONFIGURE_DEPENDS programs/*.c programs/*.cpp)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  if(name MATCHES "^lib")
    add_library(test_${name} MODULE ${source})
    set_target_properties(test_${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  else()
    add_executable(test_${name} ${source})
  endif()
  set_target_properties(test_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(test_${name} PRIVATE wisp_header Threads::Threads ${CMAKE_DL_LIBS})
  # A file that does not carry its own copy of the recorder gets the library's.
  file(STRINGS ${source} own_copy REGEX "^#define WISP_IMPLEMENTATION")
  if(NOT own_copy)
    target_link_libraries(test_${name} PRIVATE wisp::wisp)
  endif()
endforeach()

# Only the preset "sanitize" can link these. Apple's Clang has no libFuzzer.
add_custom_target(fuzzers)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # An archive, so that a fuzzer can stand in for some of the tool's files.
  add_library(test_tool STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:wisp_commands>)
  target_link_libraries(test_tool PUBLIC wisp_core)
  foreach(name reader importer)
    add_library(test_fuzz_${name} OBJECT fuzz/${name}.c)
    target_link_libraries(test_fuzz_${name} PRIVATE wisp_parts)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:test_fuzz_${name}>)
    # Each needs the other, since the tool has the pager that the reader uses.
    target_link_libraries(fuzz_${name} PRIVATE test_tool wisp_parts test_tool)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()

# The tests of back ends build their own programs. These too are only compiled, for lint to see.
function(compile_with_backend header)
  get_filename_component(name ${header} NAME_WE)
  add_library(test_backend_${name} OBJECT programs/backends/events.c)
  target_link_libraries(test_backend_${name} PRIVATE wisp_parts)
  target_compile_definitions(test_backend_${name} PRIVATE WISP_BACKEND_HEADER="${header}" ${ARGN})
endfunction()

compile_with_backend(${CMAKE_CURRENT_SOURCE_DIR}/programs/backends/printer.h WISP_KEEP_RECORDER)
find_path(SDT_INCLUDE sys/sdt.h)
if(SDT_INCLUDE AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  compile_with_backend(${PROJECT_SOURCE_DIR}/backends/usdt.h)
endif()
set(tracy_include ${PROJECT_SOURCE_DIR}/build/tools/tracy/include/tracy)
if(EXISTS ${tracy_include})
  compile_with_backend(${PROJECT_SOURCE_DIR}/backends/tracy.h TRACY_ENABLE)
  target_include_directories(test_backend_tracy SYSTEM PRIVATE ${tracy_include})
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(test_backend_marl OBJECT programs/backends/scheduler.cpp programs/backends/swap.c)
  target_link_libraries(test_backend_marl PRIVATE wisp_parts)
  target_compile_options(test_backend_marl PRIVATE -include ${PROJECT_SOURCE_DIR}/backends/marl.h)
  add_library(test_marl_tasks OBJECT programs/marl/tasks.cpp)
  target_link_libraries(test_marl_tasks PRIVATE wisp_parts)
  target_include_directories(test_marl_tasks PRIVATE programs/marl)
  target_compile_options(test_marl_tasks PRIVATE -include ${PROJECT_SOURCE_DIR}/backends/marl.h)
endif()

# The tests compile these themselves. This tells lint that they are C++20.
add_library(test_coroutines OBJECT EXCLUDE_FROM_ALL programs/calls/coroutines.cpp
                                   programs/calls/resumed.cpp)
target_sources(test_coroutines PRIVATE programs/parallel/coroutines.cpp
                                       programs/parallel/modern.cpp)
set_target_properties(test_coroutines PROPERTIES CXX_STANDARD 20)
target_link_libraries(test_coroutines PRIVATE wisp_backends)

# The tests build these in several ways. This is for lint to see.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  file(GLOB built_by_tests CONFIGURE_DEPENDS programs/sampled/*.c programs/hosts/*.c
       programs/hosts/*.cpp programs/toolchains/*.c programs/patched/*.c)
  foreach(name blas changes threads)
    list(APPEND built_by_tests programs/parallel/${name}.c)
  endforeach()
  add_library(test_built_by_tests OBJECT EXCLUDE_FROM_ALL ${built_by_tests})
  target_link_libraries(test_built_by_tests PRIVATE wisp_header)
endif()

# The same for the programs whose heaps are recorded.
add_library(test_allocators OBJECT EXCLUDE_FROM_ALL programs/heap/functions.cpp)
set_target_properties(test_allocators PROPERTIES CXX_STANDARD 17)
target_compile_options(test_allocators PRIVATE -fsized-deallocation)

add_library(test_heaps OBJECT EXCLUDE_FROM_ALL programs/heap/library.c programs/heap/own_malloc.c
                              programs/heap/scenes.c)
target_link_libraries(test_heaps PRIVATE wisp_header)

# heavy/test_package.py builds this as a user would. This is for lint to see.
add_library(test_consumer OBJECT programs/consumer/app.c)
target_link_libraries(test_consumer PRIVATE wisp_header)

# Each test file is one CTest test. Those in heavy/ need the tools of `make test-all`.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${test_files})
  string(REGEX REPLACE "test_|\\.py$" "" name ${file})
  add_test(
    NAME ${name}
    COMMAND pytest -q -p no:cacheprovider ${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(
    ${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                       "BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
  if(file MATCHES "fuzz")
    set_tests_properties(${name} PROPERTIES TIMEOUT 1500)
  endif()
  # These compare shares of time, which another test on the same cores would change.
  if(file MATCHES "test_(shares|waits|sampling_perf|thread_times|openmp|mpi)")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
  if(file MATCHES "^heavy/")
    set_tests_properties(${name} PROPERTIES LABELS heavy)
  endif()
endforeach()
