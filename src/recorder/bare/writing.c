/* Long events, a value at a time: an array of values would take more code than all this. */
#include "recorder/bare/board.h"

WISPI_PRIVATE WISPI_SMALL void wispi_add_varint(uint64_t number)
{
    wispi_board.out = wispi_put_varint(wispi_board.out, number);
}

WISPI_INTERNAL WISPI_SMALL void wispi_start_event(wispi_head *head, uint32_t kind, uint64_t delta,
                                                  uint32_t site)
{
    wispi_board.written = head;
    wispi_board.out = head->at + 2;
    head->at[0] = (unsigned char)kind;
    wispi_add_varint(delta);
    wispi_add_varint(site);
}

WISPI_INTERNAL WISPI_SMALL void wispi_add_uint(uint64_t number)
{
    *wispi_board.out++ = WISPI_UINT;
    wispi_add_varint(number);
}

WISPI_INTERNAL WISPI_SMALL void wispi_add_name(const volatile char *text, uint32_t most)
{
    unsigned char *out = wispi_board.out;
    uint32_t size = 0;
    for (; size < most && text[size]; size++)
        out[2 + size] = (unsigned char)text[size];
    out[0] = text[size] ? WISPI_TEXT + WISPI_CUT : WISPI_TEXT;
    out[1] = (unsigned char)size;
    wispi_board.out = out + 2 + size;
}

WISPI_INTERNAL WISPI_SMALL int32_t wispi_values_bound(const wispi_value *values, uint32_t count)
{
    return (int32_t)(wispi_event_bound(values, count, WISP_MAX_TEXT) - WISPI_EVENT_HEAD);
}

WISPI_INTERNAL WISPI_SMALL void wispi_add_values(const wispi_value *values, uint32_t count)
{
    uint32_t text_left = WISP_MAX_TEXT;
    for (; count; count--)
        wispi_board.out = wispi_put_value(wispi_board.out, values++, &text_left);
}

WISPI_ASSERT_SIZE(text, WISP_MAX_TEXT < 0x80 && 3 * WISP_MAX_TEXT + 40 < WISPI_SHORT_SIZE);

WISPI_INTERNAL WISPI_SMALL void wispi_finish_event(void)
{
    wispi_head *head = wispi_board.written;
    uint32_t size = wispi_close_event(head->at, wispi_board.out, head->at[0]);
    WISPI_BARRIER();
    head->at += size;
}
