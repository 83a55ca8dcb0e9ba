# embed_file(<target> <name> <file>)
# Compiles a file's bytes into the target, as `const unsigned char <name>[]` with a zero after
# them, and `const size_t <name>_size`. At build time this file is run as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" digits HEX)
  string(REPEAT "." 32 row)
  string(REGEX REPLACE "(${row})" "\\1\n" digits "${digits}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
  file(
    WRITE "${OUTPUT}"
    "#include <stddef.h>\n"
    "extern const unsigned char ${NAME}[];\n"
    "extern const size_t ${NAME}_size;\n"
    "const unsigned char ${NAME}[] = {\n${bytes}0};\n"
    "const size_t ${NAME}_size = sizeof ${NAME} - 1;\n")
  return()
endif()

set(embed_script "${CMAKE_CURRENT_LIST_FILE}")

# The source that it makes goes into embedded/ in the build folder.
function(embed_file target name file)
  get_filename_component(input "${file}" ABSOLUTE)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -DNAME=${name} "-DINPUT=${input}" "-DOUTPUT=${output}" -P
            "${embed_script}"
    DEPENDS "${input}" "${embed_script}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
