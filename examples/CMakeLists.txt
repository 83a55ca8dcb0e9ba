find_package(ZLIB REQUIRED)

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE wisp::wisp)

add_executable(frames frames.c)
target_link_libraries(frames PRIVATE wisp_header)

add_executable(compress compress.c)
target_link_libraries(compress PRIVATE wisp_header ZLIB::ZLIB Threads::Threads)
target_compile_definitions(compress PRIVATE DEFAULT_INPUT="${PROJECT_SOURCE_DIR}/src")

add_executable(cholesky cholesky.c)
target_link_libraries(cholesky PRIVATE wisp_header Threads::Threads m)

add_executable(cache cache/cache.c)
target_link_libraries(cache PRIVATE wisp_header)

add_executable(server server.c)
target_compile_options(server PRIVATE -fno-inline)
target_link_libraries(server PRIVATE Threads::Threads)

# For `wisp record --heap`, which needs nothing from the program.
foreach(name hello leak leak_threads churn churn_threads service)
  add_executable(heap_${name} heap/${name}.c)
  target_link_libraries(heap_${name} PRIVATE Threads::Threads)
endforeach()

# What `make demo` builds: what users link and run, and all of the above.
get_directory_property(examples BUILDSYSTEM_TARGETS)
add_custom_target(demo)
add_dependencies(demo wisp ${examples})
if(TARGET wisp_hooks)
  add_dependencies(demo wisp_hooks)
endif()
