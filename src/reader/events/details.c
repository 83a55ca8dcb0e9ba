#include "reader/events/walk.h"

typedef struct wispi_detail_head {
    uint32_t kind, key, size;
} wispi_detail_head;

WISPI_INTERNAL bool wispi_take_detail(wispi_bytes *details, wispi_detail *detail)
{
    wispi_detail_head head;
    if ((size_t)(details->end - details->at) < sizeof head)
        return false;
    memcpy(&head, details->at, sizeof head);
    if (head.size > (size_t)(details->end - details->at) - sizeof head)
        return false;
    detail->kind = head.kind;
    detail->key = head.key;
    detail->values.at = details->at + sizeof head;
    detail->values.end = details->at = detail->values.at + head.size;
    return true;
}

WISPI_INTERNAL wispi_bytes wispi_begin_values(wispi_bytes details)
{
    wispi_bytes none = {NULL, NULL};
    wispi_detail first;
    return wispi_take_detail(&details, &first) && first.kind == WISPI_BEGIN ? first.values : none;
}

/* Removes the detail that this one replaces. Returns its work, and how many others there are. */
WISPI_PRIVATE size_t wispi_remove_like(wispi_array *details, size_t from,
                                       const wispi_detail *detail, double *work)
{
    unsigned char *bytes = (unsigned char *)details->items;
    wispi_bytes rest = {bytes + from, bytes + details->count};
    wispi_detail other;
    size_t others = 0;
    for (; wispi_take_detail(&rest, &other); others++) {
        size_t start = (size_t)(other.values.at - bytes) - sizeof(wispi_detail_head);
        if (other.kind != detail->kind || other.key != detail->key)
            continue;
        *work = wispi_to_double(wispi_take_value(&other.values));
        memmove(bytes + start, rest.at, (size_t)(rest.end - rest.at));
        details->count = start + (size_t)(rest.end - rest.at);
        return 0;
    }
    return others;
}

WISPI_INTERNAL void wispi_add_detail(wispi_array *details, size_t from, wispi_detail detail)
{
    unsigned char sum[1 + sizeof(double)] = {WISPI_FLOAT}, *out;
    wispi_detail_head head;
    double work = 0;
    if (from < details->count &&
        wispi_remove_like(details, from, &detail, &work) >= WISPI_MAX_DETAILS)
        return;
    if (detail.kind == WISPI_WORK) {
        work += wispi_to_double(wispi_take_value(&detail.values));
        memcpy(sum + 1, &work, sizeof work);
        detail.values.at = sum;
        detail.values.end = sum + sizeof sum;
    }
    head.kind = detail.kind;
    head.key = detail.key;
    head.size = (uint32_t)(detail.values.end - detail.values.at);
    wispi_reserve(details, details->count + sizeof head + head.size);
    out = (unsigned char *)details->items + details->count;
    details->count += sizeof head + head.size;
    memcpy(out, &head, sizeof head);
    memcpy(out + sizeof head, detail.values.at, head.size);
}
