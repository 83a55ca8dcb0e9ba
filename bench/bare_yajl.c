/* The floor for importing: bare_yajl FILE parses it as the importer does, and keeps nothing. */
#include <stdio.h>
#include <yajl/yajl_parse.h>

static int on_mark(void *context)
{
    (void)context;
    return 1;
}

static int on_boolean(void *context, int value)
{
    (void)context, (void)value;
    return 1;
}

static int on_number(void *context, const char *text, size_t size)
{
    (void)context, (void)text, (void)size;
    return 1;
}

static int on_text(void *context, const unsigned char *text, size_t size)
{
    (void)context, (void)text, (void)size;
    return 1;
}

int main(int count, char **words)
{
    static const yajl_callbacks callbacks = {on_mark,   on_boolean, NULL,    NULL,
                                             on_number, on_text,    on_mark, on_text,
                                             on_mark,   on_mark,    on_mark};
    static unsigned char block[1 << 16];
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    if (!file)
        return 2;
    yajl_handle parser = yajl_alloc(&callbacks, NULL, NULL);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_status_ok;
    while (status == yajl_status_ok && !feof(file) && !ferror(file))
        status = yajl_parse(parser, block, fread(block, 1, sizeof block, file));
    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    yajl_free(parser);
    fclose(file);
    return status != yajl_status_ok;
}
