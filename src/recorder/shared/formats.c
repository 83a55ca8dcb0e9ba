/* Fetches a format's values. Nothing is rendered here: that is the reader's work. */
#include "recorder/shared/formats.h"

#include "format/conversion.h"

WISPI_ASSERT_SIZE(numbers,
                  WISPI_EVENT_HEAD + WISP_MAX_VALUES * WISPI_VALUE_HEAD <= WISPI_SHORT_SIZE);
WISPI_ASSERT_SIZE(step, WISPI_NO_PRECISION < 1 << (16 - WISPI_FETCH_BITS));
WISPI_ASSERT_SIZE(plan,
                  sizeof(((wispi_format_site *)0)->plan) == sizeof(uint16_t) * WISP_MAX_VALUES);

WISPI_PRIVATE int wispi_text_step(const wispi_conversion *conversion)
{
    int precision = conversion->precision;
    if (conversion->precision_index >= WISP_MAX_VALUES)
        precision = 0;
    else if (conversion->precision_index != WISPI_ABSENT)
        precision = WISPI_PRECISION_AT + conversion->precision_index;
    else if (precision == WISPI_ABSENT || precision > WISP_MAX_TEXT)
        precision = WISPI_NO_PRECISION;
    return precision << WISPI_FETCH_BITS |
           (conversion->length == 'l' ? WISPI_FETCH_WIDE_TEXT : WISPI_FETCH_TEXT);
}

WISPI_PRIVATE int wispi_step_for(const wispi_conversion *conversion)
{
    char letter = conversion->letter, length = conversion->length;
    int is_unsigned = letter != 'd' && letter != 'i';
    if (letter == 's')
        return wispi_text_step(conversion);
    if (letter == 'p' || letter == 'n')
        return WISPI_FETCH_POINTER;
    if (strchr("eEfFgGaA", letter))
        return length == 'L' ? WISPI_FETCH_LONG_DOUBLE : WISPI_FETCH_DOUBLE;
    if (!length || length == 'h' || length == 'H' || letter == 'c')
        return WISPI_FETCH_INT + is_unsigned;
    if (length == 'l' || (strchr("zZt", length) && sizeof(size_t) == sizeof(long)))
        return WISPI_FETCH_LONG + is_unsigned;
    return WISPI_FETCH_LONG_LONG + is_unsigned;
}

/* With numbered arguments one string may be used twice, and the longer use counts. */
WISPI_PRIVATE void wispi_set_step(uint16_t *plan, int index, int step)
{
    if (index != WISPI_ABSENT && index < WISP_MAX_VALUES && step > plan[index])
        plan[index] = (uint16_t)step;
}

/* Threads may race to plan one site. They all store the same. */
WISPI_PRIVATE WISPI_NOINLINE uint32_t wispi_plan(wispi_format_site *site)
{
    const char *at = site->site.name, *end = at + strlen(at);
    uint16_t plan[WISP_MAX_VALUES + 1] = {0}, count;
    bool wants_errno = false, has_strings = false;
    int next_index = 0;
    wispi_conversion conversion;
    while ((at = strchr(at, '%')) &&
           (at = wispi_parse_conversion(at + 1, end, &next_index, &conversion))) {
        wants_errno = wants_errno || conversion.letter == 'm';
        has_strings = has_strings || conversion.letter == 's';
        wispi_set_step(plan, conversion.width_index, WISPI_FETCH_INT);
        wispi_set_step(plan, conversion.precision_index, WISPI_FETCH_INT);
        wispi_set_step(plan, conversion.value_index, wispi_step_for(&conversion));
    }
    for (count = 0; count < WISP_MAX_VALUES && (plan[count] || wants_errno); count++) {
        if (!plan[count]) {
            WISPI_STORE(site->plan + count++, (uint16_t)WISPI_FETCH_ERRNO);
            break;
        }
        WISPI_STORE(site->plan + count, plan[count]);
    }
    count |= has_strings ? WISPI_PLAN_STRINGS : WISPI_PLAN_NUMBERS;
    WISPI_RELEASE(&site->planned, count);
    return count;
}

WISPI_INTERNAL wispi_value wispi_terminated_text(const char *text, size_t most)
{
    size_t size = WISPI_MIN(most, (size_t)WISP_MAX_TEXT + 1);
    const char *zero = text ? (const char *)memchr(text, 0, size) : NULL;
    return wispi_text(text, zero ? (size_t)(zero - text) : size);
}

WISPI_PRIVATE wispi_value wispi_wide_text(const wchar_t *text, size_t most)
{
    size_t kept = WISP_MAX_TEXT / sizeof *text, length = 0;
    wispi_value value;
    while (text && length < most && length <= kept && text[length])
        length++;
    value = wispi_text((const char *)text, length * sizeof *text);
    if (text)
        value.type += (sizeof *text == 2 ? WISPI_UTF16 : WISPI_UTF32) - WISPI_TEXT;
    return value;
}

/* Strings are measured last, since a numbered precision may come after its string. */
WISPI_PRIVATE void wispi_measure_strings(const wispi_format_site *site, wispi_value *values,
                                         uint32_t count)
{
    uint32_t i;
    for (i = 0; i < count; i++) {
        uint32_t step = WISPI_LOAD(site->plan + i);
        size_t most = step >> WISPI_FETCH_BITS;
        if (values[i].type != WISPI_TEXT)
            continue;
        /* A negative one means none, and is huge here. */
        if (most >= WISPI_PRECISION_AT && most < WISPI_NO_PRECISION)
            most = most - WISPI_PRECISION_AT < count
                       ? (size_t)values[most - WISPI_PRECISION_AT].as.bits
                       : 0;
        values[i] = (step & ((1 << WISPI_FETCH_BITS) - 1)) == WISPI_FETCH_TEXT
                        ? wispi_terminated_text(values[i].as.text, most)
                        : wispi_wide_text((const wchar_t *)(const void *)values[i].as.text, most);
    }
}

WISPI_INTERNAL uint32_t wispi_fetch(wispi_format_site *site, va_list *list, wispi_value *values)
{
    uint32_t planned = WISPI_ACQUIRE(&site->planned), count, i;
    planned = WISPI_LIKELY(planned) ? planned : wispi_plan(site);
    count = planned & WISPI_PLAN_COUNT;
    for (i = 0; i < count; i++)
        values[i] = wispi_fetch_one(WISPI_LOAD(site->plan + i), list);
    if (planned & WISPI_PLAN_STRINGS)
        wispi_measure_strings(site, values, count);
    return count;
}

/* A label carries its format. Other events have it in their site. */
WISPI_PRIVATE void wispi_send_format(uint32_t kind, wisp_site *key, wispi_format_site *site,
                                     va_list *list)
{
    wispi_value values[1 + WISP_MAX_VALUES];
    uint32_t count = wispi_fetch(site, list, values + 1);
    values[0] = wispi_terminated_text(site->site.name, SIZE_MAX);
    if (kind >= WISPI_PROCESS)
        wispi_deliver(kind, key, values, 1 + count);
    else
        wispi_deliver(kind, &site->site, values + 1, count);
}

WISP_API void wispi_note_format(wispi_format_site *site, const char *format, ...)
{
    va_list list;
    WISPI_START_VALUES(list, format);
    wispi_send_format(WISPI_NOTE, NULL, site, &list);
    va_end(list);
}

WISP_API void wispi_mark_format(wispi_format_site *site, const char *format, ...)
{
    va_list list;
    WISPI_START_VALUES(list, format);
    wispi_send_format(WISPI_MARK, NULL, site, &list);
    va_end(list);
}

WISP_API void wispi_name_format(wispi_format_site *site, const char *format, ...)
{
    va_list list;
    WISPI_START_VALUES(list, format);
    wispi_send_format(WISPI_THREAD_NAME, NULL, site, &list);
    va_end(list);
}

WISP_API void wispi_info_format(wisp_site *key, wispi_format_site *site, const char *format, ...)
{
    va_list list;
    WISPI_START_VALUES(list, format);
    wispi_send_format(WISPI_INFO, key, site, &list);
    va_end(list);
}

WISP_API void wispi_fiber_format(uint64_t id, wispi_format_site *site, const char *format, ...)
{
    wispi_value values[1 + WISP_MAX_VALUES];
    va_list list;
    WISPI_START_VALUES(list, format);
    values[0] = wispi_terminated_text(site->site.name, SIZE_MAX);
    wispi_deliver_fiber(WISPI_FIBER_NAME, id, values, 1 + wispi_fetch(site, &list, values + 1));
    va_end(list);
}

WISP_API void wispi_async_format(uint64_t id, wispi_format_site *site, const char *format, ...)
{
    wispi_value values[1 + WISP_MAX_VALUES];
    va_list list;
    WISPI_START_VALUES(list, format);
    values[0] = wispi_uint(id);
    wispi_deliver(WISPI_ASYNC_BEGIN, &site->site, values, 1 + wispi_fetch(site, &list, values + 1));
    va_end(list);
}
