# Libraries that the tool can do without.

# optional_library(<target> <NAME> FOR <what it gives> HEADER <file> LIBRARIES <name>...)
# Adds the option WISP_WITH_<NAME>: AUTO takes the library if it is there, and ON insists on it.
# The target's sources see HAVE_<NAME> as 1 or 0.
function(optional_library target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FOR;HEADER" "LIBRARIES")
  string(TOLOWER ${name} label)
  set(WISP_WITH_${name}
      AUTO
      CACHE STRING "Use ${label}, for ${arg_FOR}: AUTO, ON or OFF")
  string(TOUPPER "${WISP_WITH_${name}}" wish)
  set(paths NOTFOUND)
  if(wish)
    find_path(WISP_${name}_INCLUDE ${arg_HEADER})
    set(paths "")
    foreach(library ${arg_LIBRARIES})
      find_library(WISP_LIBRARY_${library} ${library})
      list(APPEND paths ${WISP_LIBRARY_${library}})
    endforeach()
  endif()

  if(WISP_${name}_INCLUDE AND NOT paths MATCHES "NOTFOUND")
    target_compile_definitions(${target} PRIVATE HAVE_${name}=1)
    target_include_directories(${target} SYSTEM PRIVATE ${WISP_${name}_INCLUDE})
    target_link_libraries(${target} PUBLIC ${paths})
  elseif(wish AND NOT wish STREQUAL "AUTO")
    message(FATAL_ERROR "WISP_WITH_${name} is on, but ${label} or its ${arg_HEADER} was not found")
  else()
    target_compile_definitions(${target} PRIVATE HAVE_${name}=0)
    message(STATUS "Building without ${label}, which is for ${arg_FOR}")
  endif()
endfunction()
