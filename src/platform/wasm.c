/* WebAssembly, under Emscripten. */
#include "platform/os.h"
