#include "recorder/storage/recording.h"

WISPI_INTERNAL void wispi_warn(const char *first, const char *second, const char *third,
                               const char *fourth)
{
    const char *parts[] = {"wisp: ", first, second, third, fourth};
    char bytes[512];
    wispi_builder line = wispi_build(bytes, sizeof bytes - 1);
    size_t i;
    for (i = 0; i < WISPI_COUNT(parts); i++)
        if (parts[i])
            wispi_add_bytes(&line, parts[i], WISPI_MIN(strlen(parts[i]), (size_t)250));
    for (i = 0; i < line.size; i++)
        if ((unsigned char)bytes[i] < ' ')
            bytes[i] = '?';
    bytes[line.size] = '\n';
    wispi_os_warn(bytes, line.size + 1);
}

WISPI_INTERNAL void wispi_warn_of_loss(const char *cause)
{
    static uint32_t warned;
    if (!WISPI_SWAP(&warned, 1u))
        wispi_warn("events are being lost, and counted: ", cause, NULL, NULL);
}
