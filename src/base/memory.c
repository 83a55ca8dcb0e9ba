#include "base/memory.h"

#include "base/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *checked_memory(void *bytes)
{
    if (!bytes)
        fail("out of memory");
    return bytes;
}

void *wispi_resize(void *bytes, size_t old_size, size_t new_size)
{
    (void)old_size;
    if (new_size)
        return checked_memory(realloc(bytes, new_size));
    free(bytes);
    return NULL;
}

void *allocate(size_t count, size_t size)
{
    return checked_memory(calloc(count ? count : 1, size));
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list list;
    va_start(list, format);
    int size = vasprintf(&text, format, list);
    va_end(list);
    return checked_memory(size < 0 ? NULL : text);
}

char *copy_text(const char *text)
{
    return checked_memory(strdup(text));
}

wispi_string copy_string(wispi_string text)
{
    char *copy = allocate(text.size + 1, 1);
    if (text.size)
        memcpy(copy, text.bytes, text.size);
    return wispi_string_of(copy, text.size);
}

void free_string(wispi_string text)
{
    free((void *)text.bytes);
}

void sort_items(wispi_array *array, size_t item_size, int (*compare)(const void *, const void *))
{
    if (array->count)
        qsort(array->items, array->count, item_size, compare);
}

int by_number(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}

int by_small_number(const void *first, const void *second)
{
    return COMPARE(*(const uint32_t *)first, *(const uint32_t *)second);
}

int by_text(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

int compare_strings(wispi_string a, wispi_string b)
{
    int order = a.size && b.size ? memcmp(a.bytes, b.bytes, WISPI_MIN(a.size, b.size)) : 0;
    return order ? order : COMPARE(a.size, b.size);
}
