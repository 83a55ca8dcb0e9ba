#include "capture/patching/positions.h"

#include "base/memory.h"
#include "format/settings.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_POSITION = 32, FLOAT_REGISTERS = 8 };

static const struct {
    const char *names;
    argument_kind kind;
    uint8_t size;
} types[] = {{"long,i64,", SIGNED_VALUE, 8},  {"int,i32", SIGNED_VALUE, 4},
             {"uint,u32", UNSIGNED_VALUE, 4}, {"ulong,u64,ptr", UNSIGNED_VALUE, 8},
             {"bool,u8", UNSIGNED_VALUE, 1},  {"str", TEXT_VALUE, 8},
             {"double", FLOAT_VALUE, 8},      {"float", FLOAT_VALUE, 4}};

/* It is [LABEL=]POSITION[:TYPE], and is cut up. */
static const char *read_field(char *field, planned_argument *found)
{
    char *equals = strchr(field, '='), *position = equals ? equals + 1 : field, *end;
    char *colon = strchr(position, ':');
    size_t type = 0;
    while (colon && type < WISPI_COUNT(types) &&
           !wispi_is_among(wispi_trim(colon + 1), types[type].names))
        type++;
    if (type == WISPI_COUNT(types))
        return "a type is int, uint, long, ulong, bool, ptr, str, float or double";
    *(colon ? colon : position + strlen(position)) = 0;
    *found = (planned_argument){.source = types[type].kind == FLOAT_VALUE ? IN_FLOAT_REGISTER
                                                                          : IN_REGISTER,
                                .kind = (uint8_t)types[type].kind,
                                .size = types[type].size,
                                .is_result = wispi_is_among(wispi_trim(position), "result")};
    long number = found->is_result ? 1 : strtol(position, &end, 10);
    if (!found->is_result && (wispi_trim(end).size || number < 1 ||
                              number > (found->source ? FLOAT_REGISTERS : MAX_POSITION)))
        return "after @ comes a position from 1, or result, as in query@2:str@result:int";
    found->place = (uint16_t)(number - 1);
    if (equals) {
        *equals = 0;
        wispi_string label = wispi_trim(field);
        if (!label.size || label.size >= sizeof found->label)
            return "a label before = has 1 to 52 bytes";
        memcpy(found->label, label.bytes, label.size);
    } else if (found->is_result) {
        snprintf(found->label, sizeof found->label, "result");
    } else {
        snprintf(found->label, sizeof found->label, found->source ? "float%ld" : "arg%ld", number);
    }
    return NULL;
}

const char *add_positions(wispi_array *arguments, wispi_string fields)
{
    char *copy = format_text("%.*s", (int)fields.size, fields.bytes);
    const char *why = NULL;
    for (char *field = copy, *next; field && !why; field = next) {
        next = strchr(++field, '@');
        if (next)
            *next = 0;
        why = arguments->count > MAX_POSITION
                  ? "a function has too many arguments"
                  : read_field(field, WISPI_PUSH(planned_argument, *arguments));
    }
    free(copy);
    return why;
}

planned_argument place_argument(planned_argument argument, bool is_arm64)
{
    unsigned registers = is_arm64 ? 8 : 6;
    if (argument.source == IN_REGISTER && argument.place >= registers) {
        argument.source = ON_STACK;
        argument.place = (uint16_t)(8 * (argument.place - registers));
    }
    return argument;
}
