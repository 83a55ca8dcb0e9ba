# The probes with stand-ins for OpenMP, MPI and BLAS, whose names no other recording exports.
file(GLOB library_sources CONFIGURE_DEPENDS src/preload/libraries/*.c)
wisp_add_probes(parallel SHARED ${probe_objects} ${library_sources})
set_target_properties(wisp_parallel PROPERTIES OUTPUT_NAME wisp-probes-parallel)
target_compile_definitions(wisp_parallel PRIVATE WISPI_PRELOADED)

# What the loader finds as libgomp.so.1 under --openmp. Only glibc's loader has filters.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ stdio.h WISP_HAS_GLIBC)
if(WISP_HAS_GLIBC)
  wisp_add_probes(gomp MODULE src/preload/gomp/stand_in.c src/preload/exports.c)
  set_target_properties(wisp_gomp PROPERTIES OUTPUT_NAME gomp SUFFIX .so.1
                                             LIBRARY_OUTPUT_DIRECTORY openmp)
  target_link_options(
    wisp_gomp PRIVATE -Wl,-soname,libgomp.so.1 -Wl,--auxiliary=libomp.so.5
    -Wl,--auxiliary=libomp.so -Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/gomp.map)
  add_dependencies(wisp_parallel wisp_gomp)
endif()
