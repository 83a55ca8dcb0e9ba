#include "base/units.h"

#include "format/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void add_formatted(wispi_builder *out, const char *format, ...)
{
    size_t room = out->capacity - out->size;
    va_list list;
    va_start(list, format);
    size_t size = (size_t)vsnprintf(out->bytes + out->size, room, format, list);
    va_end(list);
    out->overflowed = out->overflowed || size >= room;
    out->size += WISPI_MIN(size, room - 1);
}

void add_count(wispi_builder *out, uint64_t count)
{
    uint64_t scale = 1;
    while (count / scale >= 1000)
        scale *= 1000;
    wispi_add_number(out, count / scale);
    while (scale /= 1000)
        add_formatted(out, ",%03u", (unsigned)(count / scale % 1000));
}

static void add_three_digits(wispi_builder *out, double number)
{
    add_formatted(out, "%.*f", (fabs(number) < 99.95) + (fabs(number) < 9.995), number);
}

void add_duration(wispi_builder *out, uint64_t ns)
{
    static const struct {
        double ns, below;
        const char *name;
    } units[] = {{1e3, 999.5, " µs"},
                 {1e6, 999.5, " ms"},
                 {1e9, 999.5, " s"},
                 {60e9, 999.5, " min"},
                 {3600e9, INFINITY, " h"}};
    size_t unit = 0;
    if (ns < 1000) {
        add_formatted(out, "%" PRIu64 " ns", ns);
        return;
    }
    while ((double)ns / units[unit].ns >= units[unit].below)
        unit++;
    add_three_digits(out, (double)ns / units[unit].ns);
    wispi_add(out, units[unit].name);
}

void add_time(wispi_builder *out, uint64_t ns)
{
    add_formatted(out, "%" PRIu64 ".%06" PRIu64 " ms", ns / 1000000, ns % 1000000);
}

void add_amount(wispi_builder *out, double amount, wispi_string unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    for (; fabs(amount) >= 999.5 && prefix + 1 < WISPI_COUNT(prefixes); prefix++)
        amount /= 1000;
    if (fabs(amount) < 0.1 || fabs(amount) >= 999.5)
        add_formatted(out, "%.3g", amount);
    else
        add_three_digits(out, amount);
    if (wispi_is_among(unit, "byte,bytes") || wispi_same(unit, wispi_c_string("B"))) {
        add_formatted(out, " %sB", prefixes[prefix]);
    } else if (wispi_is_among(unit, "hz")) {
        add_formatted(out, " %sHz", prefixes[prefix]);
    } else if (wispi_is_among(unit, "flop,flops")) {
        add_formatted(out, " %sFLOP", prefixes[prefix]);
    } else {
        add_formatted(out, "%s ", prefixes[prefix]);
        wispi_add_bytes(out, unit.bytes, unit.size);
    }
}

const char *parse_duration(const char *text, int64_t *ns)
{
    static const wispi_unit units[] = {{"ns,nsec", 1},
                                       {"us,usec,\xc2\xb5s,\xce\xbcs", 1000},
                                       {"ms,msec", 1000000},
                                       {"s,sec,secs,second,seconds", 1000000000},
                                       {"m,min,mins,minute,minutes", UINT64_C(60000000000)},
                                       {"h,hr,hour,hours", UINT64_C(3600000000000)},
                                       {NULL, 0}};
    uint64_t amount = 0;
    const char *why = NULL;
    if (!wispi_is_among(wispi_trim(text), "0"))
        why =
            wispi_parse_quantity(text, units, "it needs a unit: ns, us, ms, s, min or h", &amount);
    *ns = (int64_t)amount;
    return why;
}
