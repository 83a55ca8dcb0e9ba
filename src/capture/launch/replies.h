/* Answers the traced processes' questions about their functions, on a thread of its own. */
#ifndef LAUNCH_REPLIES_H
#define LAUNCH_REPLIES_H

#include "capture/patching/shelf.h"
#include "recorder/storage/recording.h"

#include <pthread.h>

typedef struct reply_server {
    wispi_recording *recording;
    wispi_request *request;
    module_shelf *shelf;
    pthread_t thread;
} reply_server;

/* Questions wait from when the page says that it is served until this is called. */
void start_replying(reply_server *server, wispi_recording *recording, module_shelf *shelf);
void stop_replying(reply_server *server);

#endif
