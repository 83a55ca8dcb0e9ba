#include "import/profiles/mappings.h"

#include "base/memory.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_newer_than_profile(const import_request *request, const char *path)
{
    int handle = open_to_read(path);
    bool is_newer = handle >= 0 && written_at(handle) > written_at(request->handle);
    if (handle >= 0)
        close_handle(handle);
    return is_newer;
}

/* Without a build id, only the files' times tell whether this is the program that ran. */
static void open_mapping(profile_builder *profile, mapped_file *mapping)
{
    const import_request *request = profile->input->request;
    char own_id[WISPI_MAX_BUILD_ID] = "";
    const char *why, *id = *mapping->build_id ? mapping->build_id : NULL;
    mapping->file = open_binary(mapping->path, id, UINT64_MAX, &why);
    if (!id && mapping->file && is_newer_than_profile(request, mapping->path))
        say("warning: %s is newer than %s, so its functions are not named; if it is the same "
            "build, touch the profile",
            mapping->path, request->path);
    else if (!id && mapping->file)
        read_elf_id(mapping->path, own_id);
    mapping->module =
        add_module(profile, wispi_c_string(mapping->path), wispi_c_string(id ? id : own_id));
}

uint32_t location_at(profile_builder *profile, mapped_file *mapping, uint64_t address)
{
    char name[24];
    if (!mapping || !*mapping->path) {
        snprintf(name, sizeof name, "0x%" PRIx64, address);
        return named_location(profile, (frame_name){.function = wispi_c_string(name)});
    }
    if (!mapping->module)
        open_mapping(profile, mapping);
    return location_in_module(
        profile, mapping->module,
        address_of_offset(mapping->file, address - mapping->start + mapping->offset));
}

void free_mappings(wispi_array *mappings)
{
    EACH (mapped_file, mapping, *mappings) {
        close_binary(mapping->file);
        free(mapping->path);
        free(mapping->build_id);
    }
    wispi_array_free(mappings);
}
