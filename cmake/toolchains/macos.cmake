# Builds for macOS from another system, with Zig's compiler: -DMACOS_PROCESSOR=aarch64 or x86_64.
set(MACOS_PROCESSOR
    aarch64
    CACHE STRING "aarch64 or x86_64")
find_program(ZIG zig HINTS ${CMAKE_CURRENT_LIST_DIR}/../../build/tools/zig/bin REQUIRED)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MACOS_PROCESSOR ZIG)

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR ${MACOS_PROCESSOR})
# Without optimisation, Zig would add its own sanitizer.
set(CMAKE_C_COMPILER ${ZIG} cc -target ${MACOS_PROCESSOR}-macos -fno-sanitize=undefined)
set(CMAKE_CXX_COMPILER ${ZIG} c++ -target ${MACOS_PROCESSOR}-macos -fno-sanitize=undefined)
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL NAMES llvm-install-name-tool llvm-install-name-tool-14)

set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR}/no-libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
