/* How Protocol Buffers lay out a field's value. */
#ifndef FORMAT_PROTOBUF_H
#define FORMAT_PROTOBUF_H

enum { PB_VARINT = 0, PB_FIXED64 = 1, PB_SIZED = 2, PB_FIXED32 = 5, PB_LONGEST_VARINT = 10 };

#endif
