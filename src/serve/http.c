#include "serve/client.h"

#if HAVE_CIVETWEB

#include "serve/http.h"

#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { WATCH_MS = 20 };

int send_bytes(struct mg_connection *connection, int status, const char *type, const char *headers,
               const void *bytes, size_t size)
{
    mg_printf(connection,
              "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
              "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n%s\r\n",
              status, mg_get_response_code_text(connection, status), type, size, headers);
    if (strcmp(mg_get_request_info(connection)->request_method, "HEAD") != 0)
        mg_write(connection, bytes, size);
    return status;
}

bool await_answer(const struct mg_request_info *request, api_job *job)
{
    if (await_job(job, WATCH_MS))
        return true;
    int client = find_client(request->server_port, request->remote_port);
    while (!has_hung_up(client))
        if (await_job(job, WATCH_MS))
            return true;
    cancel_work(&job->status);
    return false;
}

/* Another name would be some site's own, pointed at us. A tunnel may change the port. */
bool is_our_host(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < WISPI_COUNT(names); i++) {
        const char *rest = host + strlen(names[i]);
        if (!mg_strncasecmp(host, names[i], strlen(names[i])) &&
            (!*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")])))
            return true;
    }
    return false;
}

static char complaint[256];
static bool has_started;

static int note_complaint(const struct mg_connection *connection, const char *message)
{
    (void)connection;
    if (!WISPI_LOAD(&has_started) && !*complaint)
        snprintf(complaint, sizeof complaint, "%s", message);
    return 1;
}

bool listen_on_loopback(uint16_t *port, struct mg_callbacks callbacks, work_status *status)
{
    char ports[32];
    const char *options[] = {"listening_ports",
                             ports,
                             "num_threads",
                             "16",
                             "enable_keep_alive",
                             "yes",
                             "keep_alive_timeout_ms",
                             "2000",
                             "tcp_nodelay",
                             "1",
                             "max_request_size",
                             "65536",
                             NULL};
    struct mg_server_port bound;
    callbacks.log_message = note_complaint;
#ifdef __GLIBC__
    /* An answer takes megabytes. To get those from the system each time adds a fifth to it. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
    snprintf(ports, sizeof ports, "127.0.0.1:%u", *port);
    mg_init_library(0);
    struct mg_context *server = mg_start(&callbacks, NULL, options);
    if (!server || mg_get_server_ports(server, 1, &bound) != 1)
        return set_error(status, "%s; choose another --port",
                         *complaint ? complaint : "cannot listen");
    WISPI_STORE(&has_started, true);
    *port = (uint16_t)bound.port;
    return true;
}

#endif
