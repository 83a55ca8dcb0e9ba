# The recorder that `wisp record` puts into a running or static program. It links no library.

file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.c)
foreach(name filter restrictions probes/call_probes probes/detours probes/patched_modules
             probes/routines)
  list(APPEND agent_sources src/preload/${name}.c)
endforeach()
add_library(wisp_agent SHARED ${agent_sources})
set_target_properties(wisp_agent PROPERTIES OUTPUT_NAME wisp-agent C_VISIBILITY_PRESET hidden
                                            UNITY_BUILD OFF INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(wisp_agent PRIVATE src)
target_link_libraries(wisp_agent PRIVATE wisp_header)
target_compile_options(
  wisp_agent PRIVATE -include agent/locals.h -O2 -ffunction-sections -fdata-sections -fno-lto
                     -fno-stack-protector -fno-sanitize=all -U_FORTIFY_SOURCE)
set_property(SOURCE src/agent/libc.c src/agent/strings.c PROPERTY COMPILE_OPTIONS -fno-builtin)
target_link_options(
  wisp_agent PRIVATE -nostdlib -fno-sanitize=all -Wl,--no-undefined,--gc-sections,-e,agent_entry
  -Wl,--build-id,-z,norelro,--version-script=${CMAKE_CURRENT_LIST_DIR}/agent.map)
