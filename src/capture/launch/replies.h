/* Answers the traced processes' questions about their functions, on a thread of its own. */
#ifndef LAUNCH_REPLIES_H
#define LAUNCH_REPLIES_H

#include "capture/patching/shelf.h"
#include "writer/metadata.h"

#include <pthread.h>

typedef struct reply_server {
    metadata_writer *writer;
    wispi_recording *recording;
    uint32_t root; /* The recorded processes are this one and its descendants. */
    wispi_request *request;
    module_shelf *shelf;
    pthread_t thread;
} reply_server;

/* Questions wait from when the page says that it is served until this is called. */
void start_replying(reply_server *server, metadata_writer *writer, module_shelf *shelf,
                    uint32_t root);
void stop_replying(reply_server *server);

#endif
