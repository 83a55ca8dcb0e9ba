# Builds the example for a Raspberry Pi Pico:
#
#     cmake -S examples/cache -B build/pico -DPICO_SDK_PATH=/path/to/pico-sdk
#     cmake --build build/pico
#
# Copy build/pico/cache.uf2 to the board, and within two seconds:
#
#     wisp record --serial /dev/ttyACM0 && wisp report --sort name
cmake_minimum_required(VERSION 3.21)
if(NOT PICO_SDK_PATH)
  set(PICO_SDK_PATH $ENV{PICO_SDK_PATH})
endif()
include(${PICO_SDK_PATH}/external/pico_sdk_import.cmake)
project(cache C CXX ASM)
pico_sdk_init()

add_subdirectory(../.. wisp)

add_executable(cache cache.c)
target_link_libraries(cache PRIVATE pico_stdlib wisp::header)
pico_enable_stdio_usb(cache ON)
pico_add_extra_outputs(cache)
