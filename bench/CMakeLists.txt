# The recorder is linked, so the spans are in a file that does not hold the slow paths.
add_executable(spans spans.c)
target_link_libraries(spans PRIVATE wisp::wisp Threads::Threads)

add_executable(sites sites.c)
target_link_libraries(sites PRIVATE wisp::wisp)

add_executable(start_with start.c)
target_link_libraries(start_with PRIVATE wisp::wisp)

add_executable(start_without start.c)
target_link_libraries(start_without PRIVATE wisp_header)
target_compile_definitions(start_without PRIVATE WISP_DISABLE)

add_executable(latency latency.c)
target_link_libraries(latency PRIVATE wisp::wisp)

add_executable(tasks tasks.c)
target_link_libraries(tasks PRIVATE wisp::wisp)

add_executable(allocations_plain allocations.c)
target_compile_options(allocations_plain PRIVATE -fomit-frame-pointer)
target_link_libraries(allocations_plain PRIVATE Threads::Threads)
add_executable(allocations_pointers allocations.c)
target_compile_options(allocations_pointers PRIVATE -fno-omit-frame-pointer)
target_link_libraries(allocations_pointers PRIVATE Threads::Threads)

add_executable(live_blocks live_blocks.c)

add_executable(timeline timeline.c)
target_link_libraries(timeline PRIVATE wisp::wisp Threads::Threads)

add_executable(steady steady.c)
target_link_libraries(steady PRIVATE wisp::wisp)

add_executable(measure measure.c)

add_executable(fib_plain fib.c)
add_executable(fib_instrumented fib.c)
target_compile_options(fib_instrumented PRIVATE -finstrument-functions)

# The benchmark and its test link it with SQLite themselves. This is for the warnings and lint.
add_library(sqlite_workload OBJECT sqlite/workload.c)

add_custom_target(benchmarks DEPENDS wisp timeline spans latency start_with start_without measure
                                     fib_plain fib_instrumented tasks)
add_dependencies(benchmarks allocations_plain allocations_pointers live_blocks steady sites)

add_executable(leaf_calls leaf_calls.c)
add_executable(rally rally.c)
target_link_libraries(rally PRIVATE Threads::Threads)
add_executable(longest_gap longest_gap.c)
target_link_libraries(longest_gap PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(benchmarks leaf_calls longest_gap rally)

# The tests' programs with known shares and waits.
foreach(name work hard_shapes server without_perf)
  add_executable(sampled_${name} ../tests/programs/sampled/${name}.c)
  target_compile_definitions(sampled_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(sampled_${name} PRIVATE Threads::Threads)
  add_dependencies(benchmarks sampled_${name})
endforeach()

add_executable(stages stages.c)
target_link_libraries(stages PRIVATE wisp::wisp)
add_dependencies(benchmarks stages)

add_executable(shapes shapes.c)
target_link_libraries(shapes PRIVATE wisp::wisp Threads::Threads)
add_dependencies(benchmarks shapes)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(synthetic_mpi SHARED synthetic_mpi.c)
  set_target_properties(synthetic_mpi PROPERTIES C_VISIBILITY_PRESET default)
  target_link_libraries(synthetic_mpi PRIVATE Threads::Threads)
  add_executable(ring_of_ranks ring_of_ranks.c)
  target_link_libraries(ring_of_ranks PRIVATE synthetic_mpi)
  add_dependencies(benchmarks ring_of_ranks)
endif()

# The peers, where `scripts/install-packages bench` can install them.
find_library(LTTNG_UST lttng-ust)
if(LTTNG_UST)
  add_executable(lttng_spans lttng_spans.c)
  target_include_directories(lttng_spans SYSTEM PRIVATE .)
  target_link_libraries(lttng_spans PRIVATE ${LTTNG_UST} ${CMAKE_DL_LIBS})
  add_dependencies(benchmarks lttng_spans)
endif()

set(tracy ${PROJECT_SOURCE_DIR}/build/tools/tracy)
find_library(LZ4 lz4)
if(LZ4 AND EXISTS ${tracy}/lib/libTracyClient.so)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 11)
  add_executable(tracy_spans tracy_spans.cpp)
  target_compile_definitions(tracy_spans PRIVATE TRACY_ENABLE)
  target_link_libraries(tracy_spans PRIVATE ${tracy}/lib/libTracyClient.so)
  add_executable(tracy_receiver tracy_receiver.cpp)
  target_link_libraries(tracy_receiver PRIVATE ${LZ4})
  foreach(program tracy_spans tracy_receiver)
    target_include_directories(${program} SYSTEM PRIVATE ${tracy}/include/tracy)
    add_dependencies(benchmarks ${program})
  endforeach()
endif()
