/* Finds a function among those that a loaded library exports. Unlike dlsym, this takes no lock,
 * calls no malloc and leaves dlerror alone. */
#ifndef PRELOAD_EXPORTS_H
#define PRELOAD_EXPORTS_H

#include <link.h>

typedef void any_function(void);

typedef struct loaded_module {
    ElfW(Addr) bias;
    const ElfW(Dyn) * dynamic;
} loaded_module;

/* Its default version, or NULL. */
any_function *exported_by(loaded_module module, const char *name);
/* What the loader has bound the module's reference to, if that is a pointer in its data. */
ElfW(Addr) imported_by(loaded_module module, const char *name);

/* Visits the places through which the module calls functions of other modules. */
void each_call_slot(loaded_module module,
                    void (*visit)(const char *name, any_function **slot, void *context),
                    void *context);

/* Visits the functions that the module calls in a library of this name, each with its version. */
void each_import_from(loaded_module module, const char *library,
                      void (*visit)(const char *name, const char *version, void *context),
                      void *context);

/* The library that this code is in. */
const struct link_map *own_library(void);
/* The first library after ours that exports the function, or NULL. */
const struct link_map *next_exporter(const char *name);

static inline loaded_module module_of(const struct link_map *library)
{
    return (loaded_module){library->l_addr, library->l_ld};
}

#endif
