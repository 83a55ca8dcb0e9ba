# A user's project. It gets Wisp from the git URL in SOURCE, or else from where it is installed.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(
    wisp
    GIT_REPOSITORY ${SOURCE}
    GIT_TAG main)
  FetchContent_MakeAvailable(wisp)
else()
  find_package(wisp 0.1 REQUIRED)
endif()

if(AS_CXX)
  enable_language(CXX)
  set_source_files_properties(app.c PROPERTIES LANGUAGE CXX)
endif()

add_executable(spans app.c)
target_link_libraries(spans PRIVATE wisp::wisp)

add_executable(shared EXCLUDE_FROM_ALL app.c)
target_link_libraries(shared PRIVATE wisp::shared)

add_executable(header EXCLUDE_FROM_ALL app.c)
target_link_libraries(header PRIVATE wisp::header)
target_compile_definitions(header PRIVATE WISP_IMPLEMENTATION)

if(TARGET wisp::hooks)
  add_executable(calls EXCLUDE_FROM_ALL app.c)
  target_link_libraries(calls PRIVATE wisp::hooks)
  target_compile_options(calls PRIVATE -finstrument-functions)
endif()

add_executable(probes EXCLUDE_FROM_ALL app.c)
target_link_libraries(probes PRIVATE wisp::backends)
target_compile_definitions(probes PRIVATE WISP_BACKEND_HEADER="usdt.h")

if(TARGET wisp::tool)
  add_custom_target(
    record
    COMMAND wisp::tool record $<TARGET_FILE:spans>
    COMMENT "Recording")
endif()
