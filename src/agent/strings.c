/* The functions of string.h that the recorder uses. The program's own may be patched, or absent. */
#include <stddef.h>
#include <string.h>

void *memcpy(void *to, const void *from, size_t size)
{
    void *at = to;
    __asm__ __volatile__("rep movsb" : "+D"(at), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        return memcpy(to, from, size);
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    void *at = to;
    __asm__ __volatile__("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
    return to;
}

int memcmp(const void *first, const void *second, size_t size)
{
    for (const unsigned char *one = first, *other = second; size; size--, one++, other++)
        if (*one != *other)
            return *one - *other;
    return 0;
}

/* Clang calls this where only equality matters. */
int bcmp(const void *first, const void *second, size_t size)
{
    return memcmp(first, second, size);
}

void *memchr(const void *bytes, int byte, size_t size)
{
    for (const unsigned char *at = bytes; size; size--, at++)
        if (*at == (unsigned char)byte)
            return (void *)at;
    return NULL;
}

size_t strlen(const char *text)
{
    return (size_t)((const char *)memchr(text, 0, PTRDIFF_MAX) - text);
}

int strncmp(const char *first, const char *second, size_t size)
{
    const char *end = memchr(first, 0, size);
    return memcmp(first, second, end ? (size_t)(end - first) + 1 : size);
}

int strcmp(const char *first, const char *second)
{
    return memcmp(first, second, strlen(first) + 1);
}

char *strchr(const char *text, int byte)
{
    return memchr(text, byte, strlen(text) + 1);
}

char *strrchr(const char *text, int byte)
{
    for (size_t size = strlen(text) + 1; size--;)
        if (text[size] == (char)byte)
            return (char *)text + size;
    return NULL;
}

static size_t span(const char *text, const char *set, bool is_inside)
{
    size_t size = 0;
    while (text[size] && (strchr(set, text[size]) != NULL) == is_inside)
        size++;
    return size;
}

size_t strspn(const char *text, const char *set)
{
    return span(text, set, true);
}

size_t strcspn(const char *text, const char *set)
{
    return span(text, set, false);
}

char *strstr(const char *text, const char *part)
{
    while (*text && strncmp(text, part, strlen(part)) != 0)
        text++;
    return *text || !*part ? (char *)text : NULL;
}
