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

/* Port 0 is any free one. It may fail. The settings must last for good. */
view_addresses start_server(const view_settings *settings, uint16_t port);

#endif
