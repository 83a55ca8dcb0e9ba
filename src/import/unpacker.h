/* zlib and zstd, behind one way of calling. */
#ifndef IMPORT_UNPACKER_H
#define IMPORT_UNPACKER_H

#include "import/input.h"

typedef struct unpacker {
    compression packing;
    void *stream;
    wispi_bytes rest; /* The caller gives more once it is empty. */
    bool is_between_members;
    const char *fault;
    unsigned char bytes[1 << 16]; /* For the caller. */
} unpacker;

/* Returns NULL if this build lacks the library. BY_GZIP also takes zlib's own wrapper. */
unpacker *open_unpacker(compression packing);
/* Returns how many bytes it gave. With none, and none left to take, it needs more. */
size_t unpack_some(unpacker *from, unsigned char *bytes, size_t size);
void close_unpacker(unpacker *from);

#endif
