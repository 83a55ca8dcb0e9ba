#include "os/authorship.h"
#include "os/permissions.h"

/* How each kind of file begins, and what comes soon after. Rows are only added, since files of
 * earlier releases must be known too. */
typedef struct wispi_signature {
    wispi_found kind;
    wispi_string start, later;
} wispi_signature;

/* clang-format off */
#define WISPI_SIGNATURE(kind, start, later) \
    {WISPI_FOUND_##kind, {start, sizeof(start) - 1}, {later, sizeof(later) - 1}}
/* clang-format on */

static const wispi_signature wispi_signatures[] = {
    WISPI_SIGNATURE(TRACE, WISPI_FILE_MAGIC, ""),
    WISPI_SIGNATURE(INDEX, WISPI_INDEX_MAGIC, ""),
    /* Chrome JSON: the fourth decimal is Wisp's own. The other two have no events. */
    WISPI_SIGNATURE(EXPORT, "{\"traceEvents\":[\n{\"ph\":\"M\",\"ts\":0.0002,\"pid\":", ""),
    WISPI_SIGNATURE(
        EXPORT, "{\"traceEvents\":[\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"lost\":", ""),
    WISPI_SIGNATURE(EXPORT, "{\"traceEvents\":[\n]}\n", ""),
    /* Perfetto: the whole first packet, which sets a clock of Wisp's own to zero. */
    WISPI_SIGNATURE(EXPORT,
                    "\x0a\x21\x50\x01\x68\x03\xb8\x05\x01\xda\x03\x03\xd0\x03\x40\x32\x12\x0a\x06"
                    "\x08\x06\x10\x00\x18\x00\x0a\x06\x08\x40\x10\x00\x18\x01\x10\x06",
                    ""),
    /* pprof, once inflated: the program's name if there is one, and then the only mapping. */
    WISPI_SIGNATURE(EXPORT, "\x32\x00\x32",
                    "\x1a\x0c\x08\x01\x28\x01\x38\x01\x40\x01\x48\x01\x50\x01"),
    WISPI_SIGNATURE(EXPORT, "\x32\x00\x1a\x0c\x08\x01\x28\x00\x38\x01\x40\x01\x48\x01\x50\x01", ""),
    WISPI_SIGNATURE(EXPORT, "# callgrind format\nversion: 1\ncreator: wisp\n", ""),
    WISPI_SIGNATURE(EXPORT, "PAR1wisp", ""),
    WISPI_SIGNATURE(EXPORT, "/* CTF 1.8 */\n/* Written by wisp export. */\n", ""),
    WISPI_SIGNATURE(EXPORT, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg ",
                    "fill=\"#fff\"/>\n<text id=\"heading\" x=\"1%\" y=\"28\">"),
};

WISPI_PRIVATE bool wispi_has_at(wispi_string text, size_t at, wispi_string part)
{
    return part.size <= text.size - at && !memcmp(text.bytes + at, part.bytes, part.size);
}

WISPI_INTERNAL wispi_found wispi_recognise(wispi_string head)
{
    size_t i, at;
    for (i = 0; i < WISPI_COUNT(wispi_signatures); i++) {
        const wispi_signature *known = wispi_signatures + i;
        if (!wispi_has_at(head, 0, known->start))
            continue;
        for (at = known->start.size; at <= head.size; at++)
            if (wispi_has_at(head, at, known->later))
                return known->kind;
    }
    return head.size ? WISPI_FOUND_FOREIGN : WISPI_FOUND_NOTHING;
}

WISPI_INTERNAL wispi_found wispi_found_in(int file)
{
    char head[WISPI_SHORT_HEAD];
    int error = 0;
    size_t size = wispi_os_read_checked(file, 0, head, sizeof head, &error);
    return error ? WISPI_FOUND_UNREADABLE : wispi_recognise(wispi_string_of(head, size));
}

WISPI_INTERNAL wispi_found wispi_found_at(const char *path)
{
    wispi_path_kind kind = wispi_os_path_kind(path);
    wispi_found found;
    int file, error;
    if (kind != WISPI_PATH_FILE)
        return kind == WISPI_PATH_FREE ? WISPI_FOUND_NOTHING : WISPI_FOUND_SPECIAL;
    error = wispi_os_open_to_read(path, &file);
    if (error)
        return error == ENOENT ? WISPI_FOUND_NOTHING : WISPI_FOUND_UNREADABLE;
    found = wispi_found_in(file);
    wispi_os_close(file);
    return found;
}

WISPI_INTERNAL bool wispi_old_name(const char *path, uint32_t number, char *name)
{
    wispi_builder text = wispi_build(name, WISPI_MAX_PATH);
    wispi_add(&text, path);
    if (number) {
        wispi_add(&text, ".");
        wispi_add_number(&text, number);
    }
    wispi_add(&text, ".old");
    return !text.overflowed;
}

/* A name may also be out of reach: another user's, or on Windows held open by some program. */
WISPI_INTERNAL int wispi_keep_old(const char *path, bool forces)
{
    char old[WISPI_MAX_PATH];
    wispi_path_kind kind = wispi_os_path_kind(path);
    uint32_t number;
    int error = EEXIST;
    if (kind != WISPI_PATH_FILE)
        return kind == WISPI_PATH_FREE ? 0 : EINVAL;
    for (number = 0; error && number < WISPI_OLD_NAMES; number++) {
        if (!wispi_old_name(path, number, old))
            return ENAMETOOLONG;
        if (forces || wispi_may_replace(wispi_found_at(old)))
            error = wispi_os_rename(path, old);
    }
    return error == EEXIST ? WISPI_NO_OLD_NAME : error;
}
