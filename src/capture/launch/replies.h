/* Answers the traced processes' questions about their functions, on a thread of its own. */
#ifndef LAUNCH_REPLIES_H
#define LAUNCH_REPLIES_H

#include "recorder/storage/recording.h"
#include "writer/metadata.h"

#include <pthread.h>

typedef struct reply_server {
    wispi_recording *recording;
    wispi_request *request;
    wispi_array *patterns;
    wispi_strings keys;  /* A build id and a path each. */
    wispi_array modules; /* By key. */
    pthread_t thread;
} reply_server;

/* Questions wait from when the page says that it is served until this is called. */
void start_replying(reply_server *server, wispi_recording *recording, wispi_array *patterns);
/* Stores what was patched, and returns how many functions were. */
size_t stop_replying(reply_server *server, metadata_writer *writer);

#endif
