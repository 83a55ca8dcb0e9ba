# For find_package(wisp).
include(${CMAKE_CURRENT_LIST_DIR}/wisp-targets.cmake)
