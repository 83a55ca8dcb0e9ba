#include "import/formats.h"

#include "base/memory.h"
#include "import/profiles/readers.h"
#include "import/protobuf.h"

#include <ctype.h>
#include <stdlib.h>

enum { HEAD_SIZE = 4096, LINES_LOOKED_AT = 200 };

/* How a kind of file begins, and what comes soon after. */
typedef struct signature {
    wispi_string start, later;
    file_format format;
    const char *advice; /* For one that is not read. It follows "this is". */
} signature;

/* clang-format off */
#define BYTES(literal) {literal, sizeof(literal) - 1}
#define READ(start, later, format) {BYTES(start), BYTES(later), format, NULL}
#define NOT_READ(start, later, advice) {BYTES(start), BYTES(later), UNKNOWN_FORMAT, advice}
#define TO_PERFETTO "open it at ui.perfetto.dev, and convert it to JSON there"

/* The first that fits is taken. */
static const signature signatures[] = {
    READ("{", "\"traceEvents\"", CHROME_JSON),
    NOT_READ("{", "speedscope.app/file-format", "speedscope's own JSON; give wisp the file that it was made from"),
    NOT_READ("{", "\"dhatFileVersion\"", "a profile of Valgrind's DHAT; `valgrind --xtree-memory=full` writes one that wisp reads"),
    NOT_READ("{", "\"preprocessedProfileVersion\"", "a profile of Firefox or samply; open it in speedscope, or record with `perf record`"),
    NOT_READ("{\"head\"", "", "a heap profile of V8, or a .cpuprofile from before 2016; `node --cpu-prof` writes one that wisp reads"),
    NOT_READ("{\"snapshot\"", "", "a heap snapshot of V8, which only Chromium's Memory panel opens; `node --cpu-prof` writes a profile that wisp reads"),
    READ("{", "\"callFrame\"", CPUPROFILE),
    READ("{", "\"timeDeltas\"", CPUPROFILE),
    READ("{", "", CHROME_JSON),
    READ("# ninja log v", "", NINJA_LOG),
    READ("PERFILE2", "", PERF_DATA),
    READ("2ELIFREP", "", PERF_DATA),
    READ("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0", "", GPERFTOOLS_CPU),
    READ("\0\0\0\0\3\0\0\0\0\0\0\0", "", GPERFTOOLS_CPU),
    NOT_READ("heap profile:", "] @ heap/", "Go's heap profile as text; convert it with `go tool pprof -proto`"),
    NOT_READ("--- ", "\ncycles/second=", "a profile of Go as text; convert it with `go tool pprof -proto`"),
    NOT_READ("", " profile: total ", "a profile of Go as text; convert it with `go tool pprof -proto`"),
    READ("heap profile:", "", GPERFTOOLS_HEAP),
    READ("# callgrind format", "", CALLGRIND),
    NOT_READ("desc:", "\ntime_unit:", "a profile of Valgrind's Massif; `valgrind --xtree-memory=full` writes one that wisp reads"),
    NOT_READ("heap_v2/", "", "a heap profile of jemalloc; convert it with `jeprof --collapsed`"),
    NOT_READ("v ", "\nx ", "a recording of heaptrack; convert it with `heaptrack_print --print-flamegraph`"),
    NOT_READ("gmon\1\0\0\0", "", "a profile for gprof, which has no stacks; `wisp record --sample` takes one that has"),
    NOT_READ("FLR\0", "", "a recording of Java's Flight Recorder; convert it with async-profiler's `jfrconv -o collapsed`"),
    NOT_READ("Nettrace", "", "a trace of .NET; convert it with `dotnet-trace convert --format Chromium`"),
    NOT_READ("Ftrace!\0", "", "a recording of uftrace; convert its folder with `uftrace dump --chrome`"),
    NOT_READ("\x17\x08\x44tracing", "", "a recording of trace-cmd, which has only the kernel's events; `perf record -e` records them for wisp"),
    NOT_READ("# tracer:", "", "the text of ftrace or systrace; " TO_PERFETTO),
    NOT_READ("tlZ\4", "", "a trace of Tracy; `tracy-csvexport` lists its zones, and a program can record for both"),
    NOT_READ("tZst", "", "a trace of Tracy; `tracy-csvexport` lists its zones, and a program can record for both"),
    NOT_READ("tr\xfdP", "", "a trace of Tracy; `tracy-csvexport` lists its zones, and a program can record for both"),
    NOT_READ("\xc1\x1f\xfc\xc1", "", "a stream of a CTF trace, as from LTTng; Trace Compass and babeltrace2 read its folder"),
    NOT_READ("PAR1", "", "a Parquet file; query it with DuckDB or Spark"),
    NOT_READ("SQLite format 3\0", "", "an SQLite database; give wisp the trace that it was made from"),
    NOT_READ("\177ELF", "", "a program, and no trace; `wisp record PROGRAM` makes one"),
    NOT_READ("\xfd" "7zXZ\0", "", "compressed with xz; unpack it with `xz -dk`, or use gzip or zstd"),
    NOT_READ("BZh", "1AY&SY", "compressed with bzip2; unpack it with `bzip2 -dk`, or use gzip or zstd"),
    NOT_READ("\x04\x22\x4d\x18", "", "compressed with lz4; unpack it with `lz4 -d`, or use gzip or zstd"),
    NOT_READ("PK\3\4", "", "a zip archive; unpack it with `unzip`"),
    NOT_READ("", "\0ustar", "a tar archive; unpack it with `tar xf`"),
    NOT_READ("\xff\xfe", "", "in UTF-16, as PowerShell's > writes it; save it as UTF-8"),
    NOT_READ("\xfe\xff", "", "in UTF-16, as PowerShell's > writes it; save it as UTF-8"),
    NOT_READ(WISPI_FILE_MAGIC, "", "a gzipped trace, or one in zstd; gunzip or unzstd it, and use `wisp pack` to make it small"),
};
/* clang-format on */

static bool has_part(wispi_string text, wispi_string part)
{
    for (size_t at = 0; at + part.size <= text.size; at++)
        if (!memcmp(text.bytes + at, part.bytes, part.size))
            return true;
    return false;
}

static wispi_string without_blanks(wispi_string head)
{
    size_t start = starts_with(head, "\xef\xbb\xbf") ? 3 : 0;
    while (start < head.size && isspace((unsigned char)head.bytes[start]))
        start++;
    return wispi_string_of(head.bytes + start, head.size - start);
}

static const signature *find_signature(wispi_string head)
{
    for (const signature *known = signatures; known < signatures + WISPI_COUNT(signatures); known++)
        if (wispi_same(wispi_string_of(head.bytes, WISPI_MIN(head.size, known->start.size)),
                       known->start) &&
            has_part(head, known->later))
            return known;
    return NULL;
}

static bool is_text(wispi_string head)
{
    for (size_t i = 0; i < head.size; i++)
        if ((unsigned char)head.bytes[i] < '\t')
            return false;
    return true;
}

/* A trace of Perfetto has only field 1. A profile has its types there, and much else. */
static file_format format_of_protobuf(wispi_bytes head, bool is_whole)
{
    enum { last_of_pprof = 15, of_strings = 6, longest_type = 22 };
    bool has_others = false, has_packet = false, has_strings = false;
    wispi_bytes rest = head;
    pb_field field;
    while (take_field(&rest, &field)) {
        wispi_bytes inner = field.bytes;
        if (field.number > last_of_pprof || (field.number == 1 && field.type != PB_SIZED))
            return UNKNOWN_FORMAT;
        has_others |= field.number != 1;
        has_strings |= field.number == of_strings;
        for (pb_field part; field.number == 1 && take_field(&inner, &part);)
            has_packet |= part.number > 2 || part.type == PB_SIZED;
        if (field.number == 1 && size_of_bytes(inner))
            return UNKNOWN_FORMAT;
    }
    if (has_others)
        return !has_packet && (is_whole ? has_strings
                                        : size_of_bytes(rest) < size_of_bytes(head) - longest_type)
                   ? PPROF
                   : UNKNOWN_FORMAT;
    return has_packet || (!is_whole && *head.at == '\n') ? PERFETTO : UNKNOWN_FORMAT;
}

static bool is_header_of_callgrind(const char *line)
{
    size_t size = strspn(line, "abcdefghijklmnopqrstuvwxyz");
    return size && line[size] == ':';
}

/* Comments aside, the first line decides, unless it could begin a header of Callgrind. */
static file_format format_of_text(input_file *input)
{
    size_t count = 0;
    for (char *line; count < LINES_LOOKED_AT && (line = next_line(input));) {
        if (!*line || *line == '#')
            continue;
        if (!strncmp(line, "events:", 7))
            return CALLGRIND;
        if (!count++ && is_sample_of_perf(line))
            return PERF_SCRIPT;
        if (is_header_of_callgrind(line) && line[strcspn(line, ":") + 1] == ' ')
            continue;
        return count == 1 && is_folded_line(line) ? FOLDED : UNKNOWN_FORMAT;
    }
    return UNKNOWN_FORMAT;
}

/* A folded stack may begin with a bracket too, as in "[unknown];main 7". */
static bool opens_list(wispi_string text)
{
    wispi_string rest = starts_with(text, "[")
                            ? without_blanks(wispi_string_of(text.bytes + 1, text.size - 1))
                            : wispi_c_string("x");
    return !rest.size || !isalpha((unsigned char)*rest.bytes) || starts_with(rest, "null");
}

static file_format format_of(input_file *input)
{
    bool is_wanted = !input->request->may_be_other;
    wispi_string head = as_string(peek_input(input, HEAD_SIZE));
    wispi_string start = wispi_string_of(head.bytes, WISPI_MIN(head.size, (size_t)HEAD_SIZE));
    bool is_plain = is_text(start);
    wispi_string text = is_plain || starts_with(head, "\xef") ? without_blanks(start) : start;
    const signature *known = find_signature(text);
    if (start.size > 2 && !start.bytes[0] != !start.bytes[1] &&
        strchr("[{", start.bytes[0] | start.bytes[1]))
        known = find_signature(wispi_c_string("\xff\xfe"));
    else if (!known && opens_list(text))
        return CHROME_JSON;
    if (!is_wanted)
        return !known || (known->format != NINJA_LOG && *text.bytes != '{') ? UNKNOWN_FORMAT
               : known->format == NINJA_LOG                                 ? NINJA_LOG
                                                                            : CHROME_JSON;
    if (known && known->advice)
        refuse_input(input, "this is %s", known->advice);
    if (known || !head.size)
        return known ? known->format : UNKNOWN_FORMAT;
    if (is_plain)
        return format_of_text(input);
    wispi_bytes bytes = peek_input(input, 1 << 16);
    file_format format = format_of_protobuf(bytes, size_of_bytes(bytes) < 1 << 16);
    return !format && opens_list(without_blanks(as_string(bytes))) ? CHROME_JSON : format;
}

file_format find_format(const import_request *request)
{
    input_file input;
    open_input(&input, request);
    file_format format = format_of(&input);
    if (!format && !request->may_be_other)
        check_unpacking(&input);
    close_input(&input);
    return format;
}
