/* What the viewer's server and that of the Trace Server Protocol do alike. It needs civetweb. */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "serve/job.h"

#include <civetweb.h>

enum {
    OK = 200,
    SEE_OTHER = 303,
    BAD_REQUEST = 400,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    BAD_METHOD = 405,
    NOT_ACCEPTABLE = 406,
    CONFLICT = 409,
    TOO_LARGE = 413,
    SERVER_ERROR = 500,
    BUSY = 503
};

/* Takes any free port if it is 0, and gives the one that it took. */
bool listen_on_loopback(uint16_t *port, struct mg_callbacks callbacks, work_status *status);
/* Is it a name of the loopback address, with any port? It may be NULL. */
bool is_our_host(const char *host);
/* Waits for the answer. If the client goes first, cancels the job and returns false. */
bool await_answer(const struct mg_request_info *request, api_job *job);
/* Each of the further headers ends its own line. Returns the status. */
int send_bytes(struct mg_connection *connection, int status, const char *type, const char *headers,
               const void *bytes, size_t size);

#endif
