#include "export/ctf_stream.h"

#include "export/profiles.h"

#include <inttypes.h>

#define PACKET_MAGIC 0xc1fc1fc1u
enum { PACKET_HEAD = 40, PACKET_SIZE = 256 << 10, NS_PER_SECOND = 1000000000 };

/* Readers drop a field's first underscore. Trace Compass wants all six of the C library's events
 * declared, though Wisp records each as a malloc or a free. */
static const struct {
    const char *name, *fields;
} kinds[] = {
    [CTF_DUMP_START] = {"lttng_ust_statedump:start", ""},
    [CTF_BIN_INFO] = {"lttng_ust_statedump:bin_info",
                      "address _baddr; uint64_t _memsz; string _path; uint8_t _is_pic; "
                      "uint8_t _has_build_id; uint8_t _has_debug_link;"},
    [CTF_DUMP_END] = {"lttng_ust_statedump:end", ""},
    [CTF_FUNC_ENTRY] = {"lttng_ust_cyg_profile:func_entry",
                        "address _addr; address _call_site; string _name;"},
    [CTF_FUNC_EXIT] = {"lttng_ust_cyg_profile:func_exit",
                       "address _addr; address _call_site; string _name;"},
    [CTF_MALLOC] = {"lttng_ust_libc:malloc", "uint64_t _size; address _ptr; string _name;"},
    [CTF_FREE] = {"lttng_ust_libc:free", "address _ptr;"},
    [CTF_CALLOC] = {"lttng_ust_libc:calloc", "uint64_t _nmemb; uint64_t _size; address _ptr;"},
    [CTF_REALLOC] = {"lttng_ust_libc:realloc", "address _in_ptr; uint64_t _size; address _ptr;"},
    [CTF_MEMALIGN] = {"lttng_ust_libc:memalign",
                      "uint64_t _alignment; uint64_t _size; address _ptr;"},
    [CTF_POSIX_MEMALIGN] = {"lttng_ust_libc:posix_memalign",
                            "address _out_ptr; uint64_t _alignment; uint64_t _size; "
                            "int32_t _result;"},
    [CTF_SPAN_BEGIN] = {"wisp:span_begin", "string _name; string _category; uint32_t _lane;"},
    [CTF_SPAN_END] = {"wisp:span_end", "string _name; string _category; uint32_t _lane;"},
    [CTF_MARK] = {"wisp:mark", "string _name;"},
    [CTF_NOTE] = {"wisp:note", "string _text;"},
    [CTF_ARG] = {"wisp:arg", "string _name; string _value;"},
    [CTF_COUNTER] = {"wisp:counter", "string _name; int64_t _value;"},
    [CTF_FLOAT_COUNTER] = {"wisp:float_counter", "string _name; real _value;"},
    [CTF_FRAME_BEGIN] = {"wisp:frame_begin", "string _name; uint64_t _number;"},
    [CTF_FRAME_END] = {"wisp:frame_end", "string _name; uint64_t _number;"},
    [CTF_POOL_ALLOC] = {"wisp:alloc", "uint64_t _size; address _ptr; string _pool;"},
    [CTF_POOL_FREE] = {"wisp:free", "address _ptr; string _pool;"},
};

/* Trace Compass chooses its analyses by the domain, and the events' names by the tracer. */
static const char declarations[] =
    "/* CTF 1.8 */\n"
    "/* Written by wisp export. */\n"
    "\n"
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := address;\n"
    "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real;\n"
    "\n"
    "trace {\n"
    "    major = 1;\n"
    "    minor = 8;\n"
    "    byte_order = le;\n"
    "    packet.header := struct { uint32_t magic; uint32_t stream_id; };\n"
    "};\n"
    "\n"
    "env {\n"
    "    domain = \"ust\";\n"
    "    tracer_name = \"lttng-ust\";\n"
    "    tracer_major = 2;\n"
    "    tracer_minor = 9;\n"
    "};\n"
    "\n";

static const char stream_declaration[] =
    "typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }\n"
    "    := moment;\n"
    "\n"
    "stream {\n"
    "    id = 0;\n"
    "    packet.context := struct {\n"
    "        moment timestamp_begin; moment timestamp_end;\n"
    "        uint64_t content_size; uint64_t packet_size;\n"
    "    };\n"
    "    event.header := struct { uint8_t id; moment timestamp; };\n"
    "    event.context := struct {\n"
    "        int32_t _vpid; int32_t _vtid; address _ip; string _procname;\n"
    "    };\n"
    "};\n";

/* Since 1970, or zero if that is not known. Readers keep times in 63 bits. */
static uint64_t wall_ns_at_start(const wispi_trace *trace)
{
    const wispi_source *source = trace->sources.items;
    uint64_t wall = source->header.wall_ns - (uint64_t)wispi_time_of(source, source->header.start);
    return wall < UINT64_C(1) << 62 ? wall : 0;
}

void write_ctf_metadata(FILE *file, const wispi_trace *trace)
{
    uint64_t wall = wall_ns_at_start(trace);
    fprintf(file,
            "%sclock {\n    name = \"monotonic\";\n    freq = %d;\n    offset_s = %" PRIu64
            ";\n    offset = %" PRIu64 ";\n};\n\n%s",
            declarations, NS_PER_SECOND, wall / NS_PER_SECOND, wall % NS_PER_SECOND,
            stream_declaration);
    for (unsigned id = 0; id < WISPI_COUNT(kinds); id++)
        fprintf(file,
                "\nevent {\n    name = \"%s\";\n    id = %u;\n    stream_id = 0;\n"
                "    fields := struct { %s };\n};\n",
                kinds[id].name, id, kinds[id].fields);
}

static unsigned char *store(unsigned char *at, uint64_t bits, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (unsigned char)(bits >> 8 * i);
    return at + size;
}

static void end_packet(ctf_stream *stream)
{
    uint64_t bits = 8 * (uint64_t)stream->packet.count;
    unsigned char *at = store(store(stream->packet.items, PACKET_MAGIC, 4), 0, 4);
    at = store(store(at, (uint64_t)stream->first_time, 8), (uint64_t)stream->last_time, 8);
    store(store(at, bits, 8), bits, 8);
    fwrite(stream->packet.items, 1, stream->packet.count, stream->file);
    stream->has_failed = ferror(stream->file);
    stream->packet.count = 0;
}

void begin_ctf_event(ctf_stream *stream, ctf_kind kind, ctf_context context)
{
    if (stream->packet.count >= PACKET_SIZE)
        end_packet(stream);
    stream->last_time = WISPI_MAX(stream->last_time, context.time);
    if (!stream->packet.count) {
        wispi_extend(&stream->packet, 1, PACKET_HEAD);
        stream->first_time = stream->last_time;
    }
    unsigned char *at = wispi_extend(&stream->packet, 1, 1 + 8 + 4 + 4 + 8);
    at = store(store(at, kind, 1), (uint64_t)stream->last_time, 8);
    store(store(store(at, context.pid, 4), context.tid, 4), context.ip, 8);
    put_ctf_string(stream, context.thread);
}

void put_ctf_number(ctf_stream *stream, uint64_t bits, size_t size)
{
    store(wispi_extend(&stream->packet, 1, size), bits, size);
}

void put_ctf_string(ctf_stream *stream, wispi_string text)
{
    size_t plain = 0;
    while (plain < text.size && text.bytes[plain] >= ' ' && text.bytes[plain] <= '~')
        plain++;
    if (plain < text.size)
        add_escaped(&stream->packet, text, "", "");
    char *rest = wispi_extend(&stream->packet, 1, (plain == text.size ? plain : 0) + 1);
    if (plain && plain == text.size)
        memcpy(rest, text.bytes, plain);
}

void end_ctf_stream(ctf_stream *stream)
{
    if (stream->packet.count)
        end_packet(stream);
    wispi_array_free(&stream->packet);
}
