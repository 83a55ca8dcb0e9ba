cmake_minimum_required(VERSION 3.21)

file(STRINGS include/wisp.h version_line REGEX "^#define WISP_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(
  wisp
  VERSION ${version}
  LANGUAGES C)

include(CMakeDependentOption)
cmake_dependent_option(WISP_BUILD_TOOL "Build the tool" ${PROJECT_IS_TOP_LEVEL} "NOT MSVC" OFF)
cmake_dependent_option(WISP_BUILD_TESTS "Build the examples and the tests" ${PROJECT_IS_TOP_LEVEL}
                       WISP_BUILD_TOOL OFF)
cmake_dependent_option(WISP_BUILD_BENCH "Build the benchmarks" OFF WISP_BUILD_TOOL OFF)

if(WISP_BUILD_TOOL)
  set(CMAKE_C_STANDARD 11)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2)
endif()

# The single header, and the recorder as a library made from it.
file(GLOB header_sources CONFIGURE_DEPENDS src/format/*.c src/decode/*.c src/chrome/*.c
     src/platform/*.c src/record/*.c)
file(GLOB_RECURSE all_headers CONFIGURE_DEPENDS include/*.h src/*.h)
set(single_header ${PROJECT_BINARY_DIR}/wisp.h)
add_custom_command(
  OUTPUT ${single_header}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${single_header} -P
          ${PROJECT_SOURCE_DIR}/cmake/amalgamate.cmake
  DEPENDS ${header_sources} ${all_headers} cmake/amalgamate.cmake LICENSE
  COMMENT "Generating wisp.h")
add_custom_target(wisp_header_file ALL DEPENDS ${single_header})

add_library(wisp_header INTERFACE)
add_dependencies(wisp_header wisp_header_file)
target_include_directories(wisp_header INTERFACE ${PROJECT_BINARY_DIR})

# Compiled once, for all three libraries.
add_library(wisp_objects OBJECT src/library/wisp.c)
set_target_properties(wisp_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(wisp_objects PRIVATE wisp_header)

add_library(wisp_static STATIC $<TARGET_OBJECTS:wisp_objects>)
add_library(wisp::wisp ALIAS wisp_static)
set_target_properties(wisp_static PROPERTIES OUTPUT_NAME wisp)
target_link_libraries(wisp_static PUBLIC wisp_header)

# The hooks of -finstrument-functions, and the recorder for a program that has none of its own.
add_library(wisp_hooks STATIC src/probes/hooks.c $<TARGET_OBJECTS:wisp_objects>)
add_library(wisp::hooks ALIAS wisp_hooks)
set_target_properties(wisp_hooks PROPERTIES OUTPUT_NAME wisp-hooks POSITION_INDEPENDENT_CODE ON)
target_link_libraries(wisp_hooks PUBLIC wisp_header)

if(NOT WISP_BUILD_TOOL)
  return()
endif()

add_library(wisp_shared SHARED $<TARGET_OBJECTS:wisp_objects>)
set_target_properties(wisp_shared PROPERTIES OUTPUT_NAME wisp)
target_link_libraries(wisp_shared PUBLIC wisp_header)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
find_package(Threads REQUIRED)
include(cmake/tool.cmake)

include(GNUInstallDirs)
file(RELATIVE_PATH preload_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/wisp)
target_compile_definitions(wisp_core PRIVATE PRELOAD_FOLDER="${preload_folder}")

if(WISP_BUILD_TESTS)
  add_subdirectory(examples)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WISP_BUILD_BENCH)
  add_subdirectory(bench)
endif()
