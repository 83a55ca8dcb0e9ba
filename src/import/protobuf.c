#include "import/protobuf.h"

#include <inttypes.h>

/* Takes all of a field but the bytes of a sized one, whose value is then their number. */
static bool take_head(wispi_bytes *bytes, pb_field *field)
{
    uint64_t key;
    if (!bytes->at || !wispi_take_varint(bytes, &key) || key < 8 || key > UINT32_MAX)
        return false;
    *field = (pb_field){.number = (uint32_t)(key >> 3), .type = key & 7};
    if (field->type == PB_VARINT || field->type == PB_SIZED)
        return wispi_take_varint(bytes, &field->value);
    size_t size = field->type == PB_FIXED64 ? 8 : 4;
    if ((field->type != PB_FIXED64 && field->type != PB_FIXED32) || size_of_bytes(*bytes) < size)
        return false;
    memcpy(&field->value, bytes->at, size);
    bytes->at += size;
    return true;
}

bool take_field(wispi_bytes *bytes, pb_field *field)
{
    wispi_bytes rest = *bytes;
    if (!take_head(&rest, field) || (field->type == PB_SIZED && field->value > size_of_bytes(rest)))
        return false;
    if (field->type == PB_SIZED) {
        field->bytes = (wispi_bytes){rest.at, rest.at + field->value};
        rest.at = field->bytes.end;
        field->value = 0;
    }
    *bytes = rest;
    return true;
}

pb_field find_field(wispi_bytes message, uint32_t number)
{
    pb_field found = {0};
    EACH_FIELD (field, message)
        if (field.number == number)
            found = field;
    return found;
}

void add_repeated(wispi_array *numbers, const pb_field *field, bool is_fixed)
{
    wispi_bytes rest = field->bytes;
    uint64_t number;
    if (field->type != PB_SIZED)
        *WISPI_PUSH(uint64_t, *numbers) = field->value;
    for (; is_fixed && size_of_bytes(rest) >= sizeof number; rest.at += sizeof number)
        memcpy(WISPI_PUSH(uint64_t, *numbers), rest.at, sizeof number);
    while (!is_fixed && rest.at && wispi_take_varint(&rest, &number))
        *WISPI_PUSH(uint64_t, *numbers) = number;
}

bool next_field(input_file *input, pb_field *field, bool *is_cut)
{
    enum { longest_head = 2 * PB_LONGEST_VARINT };
    wispi_bytes bytes = peek_input(input, longest_head), rest = bytes;
    if (!bytes.at || should_stop(input->request->status))
        return false;
    if (!take_head(&rest, field)) {
        *is_cut = size_of_bytes(bytes) < longest_head;
        return !*is_cut && refuse_input(input, "broken protobuf at byte %" PRIu64, input->position);
    }
    if (field->type == PB_SIZED && field->value > LONGEST_FIELD)
        return refuse_input(input,
                            "the field at byte %" PRIu64 " is longer than the limit of 64 MiB",
                            input->position);
    size_t size =
        (size_t)(rest.at - bytes.at) + (field->type == PB_SIZED ? (size_t)field->value : 0);
    bytes = peek_input(input, size);
    *is_cut = !take_field(&bytes, field);
    skip_input(input, *is_cut ? 0 : size);
    return !*is_cut;
}
