#include "symbols/identity.h"

#include "base/system.h"
#include "base/units.h"

/* A damaged file may claim any number of headers or notes. */
enum { MAX_ENTRIES = 4096 };

/* Little-endian. What lies beyond the file reads as zero. */
static uint64_t number_at(int handle, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    read_at(handle, offset, &number, size);
    return number;
}

static uint32_t word_at(int handle, uint64_t offset)
{
    return (uint32_t)number_at(handle, offset, 4);
}

static uint16_t half_at(int handle, uint64_t offset)
{
    return (uint16_t)number_at(handle, offset, 2);
}

static void add_to_id(identity *found, int handle, uint64_t offset, uint64_t size)
{
    size_t known = strlen(found->build_id);
    wispi_builder id = wispi_build(found->build_id + known, sizeof found->build_id - known);
    for (uint64_t i = 0; i < size && !id.overflowed; i++)
        add_formatted(&id, "%02x", (unsigned)number_at(handle, offset + i, 1));
    found->is_unique = size;
}

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

static void read_notes(identity *found, int handle, uint64_t at, uint64_t size, uint64_t alignment)
{
    enum { HEADER = 12, BUILD_ID = 3, GNU = 0x554e47 };
    uint64_t end = at + size;
    for (int i = 0; i < MAX_ENTRIES && at + HEADER <= end && !found->is_unique; i++) {
        uint32_t name_size = word_at(handle, at), text_size = word_at(handle, at + 4);
        uint64_t text = aligned(at + HEADER + name_size, alignment);
        if (text + text_size > end)
            break;
        if (word_at(handle, at + 8) == BUILD_ID && name_size == 4 &&
            word_at(handle, at + HEADER) == GNU)
            add_to_id(found, handle, text, text_size);
        at = aligned(text + text_size, alignment);
    }
}

/* The fields of the headers lie at these places in both the 32-bit and the 64-bit layout. */
static identity identify_elf(int handle)
{
    enum { CLASS = 4, CLASS_64 = 2, NOTE_SEGMENT = 4 };
    identity found = {.format = ELF_FORMAT};
    size_t width = number_at(handle, CLASS, 1) == CLASS_64 ? 8 : 4;
    uint64_t at = number_at(handle, 24 + width, width), step = half_at(handle, 30 + 3 * width);
    int count = half_at(handle, 32 + 3 * width);
    for (int i = 0; i < WISPI_MIN(count, MAX_ENTRIES) && step; i++, at += step) {
        if (word_at(handle, at) != NOTE_SEGMENT)
            continue;
        uint64_t start = number_at(handle, at + width, width);
        uint64_t size = number_at(handle, at + 4 * width, width);
        /* In the recorder's order, so that both find the same id. mold pads only to four. */
        read_notes(&found, handle, start, size, 4);
        if (number_at(handle, at + step - width, width) == 8)
            read_notes(&found, handle, start, size, 8);
    }
    return found;
}

enum { PE_SECTION_COUNT = 6, PE_TIME_STAMP = 8, PE_OPTIONAL_SIZE = 20, PE_OPTIONAL = 24 };

/* Where an address of the loaded image lies in the file, or zero. */
static uint64_t place_in_pe(int handle, uint64_t header, uint32_t address)
{
    enum { SECTION = 40, ADDRESS = 12, SIZE = 16, OFFSET = 20 };
    uint64_t at = header + PE_OPTIONAL + half_at(handle, header + PE_OPTIONAL_SIZE);
    for (int left = half_at(handle, header + PE_SECTION_COUNT); left; left--, at += SECTION) {
        uint32_t inside = address - word_at(handle, at + ADDRESS);
        if (inside < word_at(handle, at + SIZE))
            return (uint64_t)word_at(handle, at + OFFSET) + inside;
    }
    return 0;
}

static identity identify_pe(int handle)
{
    enum { SIGNATURE = 0x4550, MAGIC_64 = 0x20b, IMAGE_SIZE = 80, DEBUG_INDEX = 6 };
    enum { ENTRY = 28, TYPE = 12, OFFSET = 24, CODEVIEW = 2, RSDS = 0x53445352, GUID_AND_AGE = 20 };
    identity found = {.format = PE_FORMAT};
    uint64_t header = word_at(handle, 0x3c);
    if (word_at(handle, header) != SIGNATURE)
        return (identity){0};
    uint64_t directories = header + (half_at(handle, header + PE_OPTIONAL) == MAGIC_64 ? 136 : 120);
    uint64_t debug = directories + UINT64_C(8) * DEBUG_INDEX;
    uint64_t at = place_in_pe(handle, header, word_at(handle, debug));
    uint32_t count = at && word_at(handle, directories - 4) > DEBUG_INDEX
                         ? word_at(handle, debug + 4) / ENTRY
                         : 0;
    for (uint32_t i = 0; i < WISPI_MIN(count, MAX_ENTRIES); i++, at += ENTRY) {
        uint64_t record = word_at(handle, at + OFFSET);
        if (word_at(handle, at + TYPE) == CODEVIEW && word_at(handle, record) == RSDS) {
            add_to_id(&found, handle, record + 4, GUID_AND_AGE);
            return found;
        }
    }
    add_to_id(&found, handle, header + PE_TIME_STAMP, 4);
    add_to_id(&found, handle, header + IMAGE_SIZE, 4);
    found.is_unique = false; /* Reproducible builds all have one time, and sizes are rounded. */
    return found;
}

static identity identify_macho(int handle, uint64_t start)
{
    enum { COMMAND_COUNT = 16, HEADER = 32, UUID_COMMAND = 0x1b, UUID = 16 };
    identity found = {.format = MACHO_FORMAT};
    uint32_t count = word_at(handle, start + COMMAND_COUNT);
    uint64_t at = start + HEADER;
    for (uint32_t i = 0; i < WISPI_MIN(count, MAX_ENTRIES) && !found.is_unique; i++) {
        if (word_at(handle, at) == UUID_COMMAND)
            add_to_id(&found, handle, at + 8, UUID);
        at += word_at(handle, at + 4);
    }
    return found;
}

/* As llvm-symbolizer names it. */
static const char *architecture_of(int handle, uint64_t start)
{
    enum { X86_64 = 0x1000007, HASWELL = 8, POINTERS_SIGNED = 2 };
    uint16_t variant = half_at(handle, start + 8);
    if (word_at(handle, start + 4) == X86_64)
        return variant == HASWELL ? "x86_64h" : "x86_64";
    return variant == POINTERS_SIGNED ? "arm64e" : "arm64";
}

/* Its own header is big-endian. */
static identity identify_universal(int handle, const char *wanted)
{
    enum { FIRST = 8, PART = 20, OFFSET = 8, MAX_PARTS = 16 };
    identity found = {0};
    uint32_t count = __builtin_bswap32(word_at(handle, 4));
    for (uint64_t i = 0; i < WISPI_MIN(count, MAX_PARTS); i++) {
        uint64_t start = __builtin_bswap32(word_at(handle, FIRST + i * PART + OFFSET));
        found = identify_macho(handle, start);
        found.architecture = architecture_of(handle, start);
        if (!wanted || !strcmp(found.build_id, wanted))
            break;
    }
    return found;
}

identity identify(int handle, const char *wanted)
{
    char magic[4] = "";
    read_at(handle, 0, magic, sizeof magic);
    if (!memcmp(magic, "\177ELF", 4))
        return identify_elf(handle);
    if (!memcmp(magic, "MZ", 2))
        return identify_pe(handle);
    if (!memcmp(magic, "\xcf\xfa\xed\xfe", 4))
        return identify_macho(handle, 0);
    if (!memcmp(magic, "\xca\xfe\xba\xbe", 4))
        return identify_universal(handle, wanted);
    return (identity){0};
}
