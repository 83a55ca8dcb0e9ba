# Compiles the viewer's page into the tool, as the table web_files.

file(
  GLOB_RECURSE web_names CONFIGURE_DEPENDS
  RELATIVE ${PROJECT_SOURCE_DIR}/web
  web/*.html web/*.css web/*.js web/*.svg)
set(web_declarations "")
set(web_entries "")
foreach(name ${web_names})
  string(MAKE_C_IDENTIFIER "web_${name}" symbol)
  embed_file(wisp_core ${symbol} web/${name})
  string(APPEND web_declarations
         "extern const unsigned char ${symbol}[];\nextern const size_t ${symbol}_size;\n")
  string(APPEND web_entries "{\"${name}\", ${symbol}, &${symbol}_size},\n")
endforeach()
set(web_table ${PROJECT_BINARY_DIR}/embedded/web_files.c)
# cmake-lint does not know this form, which leaves an unchanged file alone.
# cmake-lint: disable=E1126
file(
  CONFIGURE
  OUTPUT ${web_table}
  CONTENT "#include \"serve/server.h\"\n${web_declarations}
const web_file web_files[] = {\n${web_entries}{0}};\n")
target_sources(wisp_core PRIVATE ${web_table})
