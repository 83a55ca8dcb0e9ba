/* Serves the page and its questions on this machine's loopback address. */
#ifndef SERVE_SERVER_H
#define SERVE_SERVER_H

#include "serve/api.h"

/* The page's files, compiled in. The last has no name. */
typedef struct web_file {
    const char *name;
    const unsigned char *bytes;
    const size_t *size;
} web_file;

extern const web_file web_files[];

typedef struct view_addresses {
    char page[80];
    char once[80]; /* Leads to the page one time: other users can read a browser's command line. */
} view_addresses;

/* Starts to listen, on any free port if it is 0. The settings must last for good. */
bool start_server(const view_settings *settings, uint16_t port, view_addresses *addresses,
                  work_status *status);

#endif
