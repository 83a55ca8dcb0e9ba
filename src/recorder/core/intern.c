/* Sites made at run time. Equal arguments give the same site, so memory follows distinct names. */
#include "recorder/core/process.h"

enum { WISPI_ARENA_BLOCK = 64 * 1024 };

/* A trie on the hash never moves a node, so looking up needs no lock. After the node come
 * its extra bytes and its text. */
typedef struct wispi_interned {
    wisp_site site;
    union { /* The extra bytes may hold such a field, so the size must be a multiple of it. */
        struct wispi_interned *children[4];
        wispi_atomic_64 alignment;
    } links;
} wispi_interned;

typedef struct wispi_site_key {
    wispi_string name, file, category;
    uint32_t line, flags;
} wispi_site_key;

static wispi_interned *wispi_interned_root;

WISPI_PRIVATE wispi_string wispi_key_text(const char *text, size_t size, bool is_c_string)
{
    wispi_string string = wispi_string_of(text ? text : "", text ? size : 0);
    const char *zero;
    string.size = WISPI_MIN(string.size, (size_t)WISP_MAX_TEXT + 1); /* Enough to see the cut. */
    zero = is_c_string ? (const char *)memchr(string.bytes, 0, string.size) : NULL;
    if (zero)
        string.size = (size_t)(zero - string.bytes);
    return string;
}

/* Returns the node, or NULL and the link at which it belongs. */
WISPI_PRIVATE wispi_interned *wispi_find_interned(const wispi_site_key *key,
                                                  wispi_interned ***place)
{
    wispi_interned **link = &wispi_interned_root, *node;
    uint64_t hash = (uint64_t)wispi_checksum(key->name.bytes, key->name.size) << 32 |
                    (wispi_checksum(key->file.bytes, key->file.size) ^
                     wispi_checksum(key->category.bytes, key->category.size) >> 1);
    for (hash = (hash + key->line) * UINT64_C(0x9e3779b97f4a7c15); (node = WISPI_ACQUIRE(link));
         hash <<= 2) {
        const wisp_site *site = &node->site;
        if (site->line == key->line && site->flags == key->flags &&
            wispi_same(wispi_string_of(site->name, site->name_size), key->name) &&
            wispi_same(wispi_c_string(site->file), key->file) &&
            wispi_same(wispi_c_string(site->category), key->category))
            break;
        link = node->links.children + (hash >> 62);
    }
    *place = link;
    return node;
}

WISPI_PRIVATE const char *wispi_copy_text(char **to, wispi_string text)
{
    const char *copy = *to;
    memcpy(*to, text.bytes, text.size);
    *to += text.size + 1;
    return copy;
}

WISPI_PRIVATE wispi_interned *wispi_new_interned(const wispi_site_key *key, size_t extra)
{
    wispi_unshared *arena = wispi_process.unshared;
    size_t size = (sizeof(wispi_interned) + extra + key->name.size + key->file.size +
                   key->category.size + 10) /
                  8 * 8;
    wispi_interned *node;
    char *text;
    if (size > arena->site_room) {
        arena->site_bytes = (char *)wispi_os_allocate(WISPI_ARENA_BLOCK);
        arena->site_room = arena->site_bytes ? WISPI_ARENA_BLOCK : 0;
        if (!arena->site_bytes)
            return NULL;
    }
    arena->site_room -= size;
    node = (wispi_interned *)(void *)(arena->site_bytes + arena->site_room);
    text = (char *)(node + 1) + extra;
    node->site.flags = key->flags;
    node->site.line = key->line;
    node->site.name_size = (uint32_t)key->name.size;
    node->site.name = wispi_copy_text(&text, key->name);
    node->site.file = wispi_copy_text(&text, key->file);
    node->site.category = wispi_copy_text(&text, key->category);
    return node;
}

WISPI_PRIVATE uint64_t wispi_add_interned(void *subject, uintptr_t extra, uintptr_t unused)
{
    const wispi_site_key *key = (const wispi_site_key *)subject;
    wispi_interned **link, *node;
    wispi_guard guard;
    (void)unused;
    if (!wispi_begin_locked(&guard))
        return 0;
    node = wispi_find_interned(key, &link);
    if (!node) {
        node = wispi_new_interned(key, extra);
        WISPI_RELEASE(link, node);
    }
    wispi_end_locked(&guard);
    return (uintptr_t)node;
}

WISPI_INTERNAL wisp_site *wispi_intern_site(const wisp_site *model, size_t file_size,
                                            size_t category_size, size_t extra)
{
    wispi_interned **link, *node;
    wispi_site_key key;
    key.name = wispi_key_text(model->name, model->name_size, false);
    key.file = wispi_key_text(model->file, file_size, true);
    key.category = wispi_key_text(model->category, category_size, true);
    key.line = model->line;
    key.flags = model->flags;
    node = wispi_find_interned(&key, &link);
    if (!node)
        node = (wispi_interned *)(uintptr_t)wispi_run_aside(wispi_add_interned, &key, extra, 0);
    return node ? &node->site : NULL;
}

WISPI_INTERNAL void *wispi_site_extra(wisp_site *site)
{
    return (wispi_interned *)(void *)site + 1;
}

WISPI_INTERNAL wisp_site *wispi_host_intern(const wisp_site *model, size_t file_size,
                                            size_t category_size)
{
    return wispi_intern_site(model, file_size, category_size, 0);
}
