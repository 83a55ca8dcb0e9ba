/* Folded stacks: on each line, frames with semicolons between, a blank, and a number. */
#include "base/memory.h"
#include "import/numbers.h"
#include "import/profiles/readers.h"

#include <ctype.h>

/* Returns where the number at the end of the text begins, or zero if no blank comes before one. */
static size_t start_of_number(const char *line, size_t size)
{
    size_t start = size;
    while (start && (isdigit((unsigned char)line[start - 1]) || line[start - 1] == '.'))
        start--;
    return start && start < size && isblank((unsigned char)line[start - 1]) && line[start] != '.'
               ? start
               : 0;
}

bool is_folded_line(const char *line)
{
    return start_of_number(line, strlen(line));
}

static bool parse_amount(const char *text, uint64_t *amount)
{
    size_t size = strcspn(text, ".");
    const char *decimals = text + size + (text[size] != 0);
    return !decimals[strspn(decimals, "0")] && parse_whole(wispi_string_of(text, size), amount);
}

static uint32_t stack_of_line(profile_builder *profile, const char *line, size_t size,
                              wispi_array *locations)
{
    locations->count = 0;
    for (size_t end = size, start = size; size; start--) {
        if (start && line[start - 1] != ';')
            continue;
        if (end > start)
            *WISPI_PUSH(uint32_t, *locations) =
                named_location(profile, (frame_name){.function = {line + start, end - start}});
        if (!start)
            break;
        end = start - 1;
    }
    return stack_of_locations(profile, locations);
}

void read_folded(profile_builder *profile, input_file *input)
{
    wispi_array locations = {0};
    uint64_t lines = 0, with_two = 0, amount;
    profile->origin = "from folded stacks, which name no unit";
    offer_event(profile, wispi_c_string("counts"), true);
    for (const char *line; (line = next_line(input));) {
        size_t size = start_of_number(line, strlen(line));
        if (!*line || *line == '#')
            continue;
        if (!size || !parse_amount(line + size, &amount)) {
            refuse_line(input, "a folded stack must end in a blank and a whole number");
            break;
        }
        while (size && isblank((unsigned char)line[size - 1]))
            size--;
        for (; size && isblank((unsigned char)*line); size--)
            line++;
        lines++;
        with_two += start_of_number(line, size) && memchr(line, ';', size);
        add_sample(profile,
                   (profile_sample){.stack = stack_of_line(profile, line, size, &locations),
                                    .amount = amount});
    }
    if (lines > 1 && with_two == lines)
        refuse_input(input,
                     "each stack has two numbers, as difffolded.pl writes them; give the two "
                     "profiles to `wisp diff`");
    wispi_array_free(&locations);
}
