cmake_minimum_required(VERSION 3.21)

file(STRINGS include/wisp.h version_line REGEX "^#define WISP_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(
  wisp
  VERSION ${version}
  DESCRIPTION "Tracer and profiler for C and C++"
  LANGUAGES C)

include(CMakeDependentOption)
cmake_dependent_option(WISP_BUILD_TOOL "Build the tool" ${PROJECT_IS_TOP_LEVEL} "NOT MSVC" OFF)
cmake_dependent_option(WISP_BUILD_TESTS "Build the examples and the tests" ${PROJECT_IS_TOP_LEVEL}
                       WISP_BUILD_TOOL OFF)
cmake_dependent_option(WISP_BUILD_BENCH "Build the benchmarks" OFF WISP_BUILD_TOOL OFF)
option(WISP_INSTALL "Install what is built" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE
      RelWithDebInfo
      CACHE STRING "The kind of build" FORCE)
endif()
if(WISP_BUILD_TOOL)
  set(CMAKE_C_STANDARD 11)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2)
endif()
if(WISP_BUILD_TOOL OR WISP_INSTALL)
  include(GNUInstallDirs)
endif()

include(cmake/recorder.cmake)

if(WISP_BUILD_TOOL)
  add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
  find_package(Threads REQUIRED)
  include(cmake/tool.cmake)
  add_executable(wisp::tool ALIAS wisp)
  # Relative, so that an installed folder can move.
  file(RELATIVE_PATH preload_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/wisp)
  target_compile_definitions(wisp_core PRIVATE PRELOAD_FOLDER="${preload_folder}")
endif()

if(WISP_INSTALL)
  include(cmake/install.cmake)
endif()
if(WISP_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(WISP_BUILD_TESTS)
  add_subdirectory(examples)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WISP_BUILD_BENCH)
  add_subdirectory(bench)
endif()
