/* Sites and their names, which stay in slots of their own, and the choice of categories. */
#include "format/settings.h"
#include "recorder/bare/board.h"

enum { WISPI_BOARD_CATEGORIES = 64, WISPI_SHORT_NAME = 48 };

/* The list ends with a site that is its own next, since NULL means that one is not listed. */
static wisp_site *wispi_used_sites;
static bool (*wispi_category_test)(const char *category);
static char wispi_categories[WISPI_BOARD_CATEGORIES];

WISPI_INLINE wisp_site *wispi_next_site(const wisp_site *site)
{
    return site->next == site ? NULL : site->next;
}

WISPI_INTERNAL WISPI_SMALL bool wispi_start_name(uint32_t kind, uint32_t site, int32_t room)
{
    wispi_board_state *board = &wispi_board;
    if (!board->names || wispi_room(board->names) < room) {
        wispi_head *head = wispi_keep_slot(WISPI_NAMES);
        if (!head) {
            wispi_count_lost();
            return false;
        }
        wispi_open_chunk(head, 0, board->names_chunks++, 0);
        board->names = head;
    }
    wispi_start_event(board->names, kind, 0, site);
    return true;
}

WISPI_INLINE void wispi_list_site(wisp_site *site)
{
    if (site->next)
        return;
    site->next = wispi_used_sites ? wispi_used_sites : site;
    wispi_used_sites = site;
    site->is_off = wispi_category_test && !wispi_category_test(site->category);
}

WISPI_INTERNAL WISPI_SMALL bool wispi_is_on(wisp_site *site)
{
    wispi_list_site(site);
    return wispi_awake > 1 && !site->is_off;
}

/* Names fill the buffer long before their ids pass 16 bits. */
WISPI_INTERNAL WISPI_SMALL uint32_t wispi_define(wisp_site *site)
{
    uint32_t id = wispi_board.next_id + ((site->flags & WISPI_SITE_SCOPED) != 0);
    if (site->id)
        return site->id;
    if (!wispi_start_name(WISPI_SITE, id, WISP_MAX_TEXT + 2 * WISPI_SHORT_NAME))
        return 0;
    wispi_add_uint(site->flags);
    wispi_add_uint(site->line);
    wispi_add_name(site->name, WISP_MAX_TEXT);
    wispi_add_name(site->file, WISPI_SHORT_NAME);
    wispi_add_name(site->category, WISPI_SHORT_NAME);
    wispi_finish_event();
    wispi_board.next_id += 2;
    (void)wispi_is_on(site);
    site->id = (uint16_t)id;
    site->stamp = site->is_off ? 0 : site->id;
    return id;
}

WISPI_INTERNAL void wispi_forget_names(void)
{
    wisp_site *site;
    for (site = wispi_used_sites; site; site = wispi_next_site(site))
        site->id = site->stamp = 0;
}

WISPI_PRIVATE WISPI_SMALL bool wispi_is_chosen(const char *category)
{
    return wispi_chooses(wispi_categories, wispi_c_string(category));
}

WISP_API WISPI_SMALL int wisp_set_categories(const char *list)
{
    size_t size = list ? strlen(list) : 0;
    wisp_site *site;
    if (size >= sizeof wispi_categories || !wispi_lock())
        return WISP_ERROR_INVALID;
    memcpy(wispi_categories, list ? list : "", size + 1);
    wispi_category_test = wispi_is_chosen;
    for (site = wispi_used_sites; site; site = wispi_next_site(site)) {
        site->is_off = !wispi_is_chosen(site->category);
        site->stamp = site->is_off ? 0 : site->id;
    }
    wispi_unlock();
    return WISP_OK;
}

WISP_API WISPI_SMALL int wispi_category_enabled(const char *category)
{
    bool is_on;
    if (!wispi_lock())
        return 0;
    is_on = wispi_awake > 1 && (!wispi_category_test || wispi_category_test(category));
    wispi_unlock();
    return is_on;
}

WISP_API WISPI_SMALL int wisp_enabled(wisp_site *site)
{
    bool is_on;
    if (!wispi_lock())
        return 0;
    is_on = site ? wispi_is_on(site) : wispi_awake > 1;
    wispi_unlock();
    return is_on;
}
