/* tracy_receiver PORT: stands in for Tracy's capture tool. Takes all that a client on this machine
 * sends, and prints how many zones began and ended, and the bytes that came. */
#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>

#include <arpa/inet.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <lz4.h>
#include <sys/socket.h>
#include <unistd.h>

using tracy::QueueType;

static int server = -1;
static unsigned long long counts[256], bytes;

static bool connect_to(uint16_t port)
{
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    for (int tries = 0; tries < 1000; tries++) {
        server = socket(AF_INET, SOCK_STREAM, 0);
        if (server < 0)
            return false;
        if (!connect(server, reinterpret_cast<sockaddr *>(&address), sizeof address))
            return true;
        close(server);
        usleep(20000);
    }
    return false;
}

static bool take(void *into, size_t size)
{
    bytes += size;
    return recv(server, into, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

static bool give(const void *from, size_t size)
{
    return send(server, from, size, 0) == static_cast<ssize_t>(size);
}

static bool shake_hands()
{
    uint32_t version = tracy::ProtocolVersion;
    char welcome[1 + tracy::WelcomeMessageSize];
    return give(tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize) &&
           give(&version, sizeof version) && take(welcome, sizeof welcome) &&
           welcome[0] == tracy::HandshakeWelcome;
}

/* The other items with a text come only when asked for. */
static void count_items(const char *at, const char *end)
{
    while (at < end) {
        auto kind = static_cast<uint8_t>(*at);
        uint16_t text_size;
        if (kind >= static_cast<uint8_t>(QueueType::StringData))
            abort();
        counts[kind]++;
        at += tracy::QueueDataSize[kind];
        if (QueueType(kind) == QueueType::SingleStringData ||
            QueueType(kind) == QueueType::SecondStringData) {
            memcpy(&text_size, at, sizeof text_size);
            at += sizeof text_size + text_size;
        }
    }
}

static unsigned long long count_of(QueueType kind)
{
    return counts[static_cast<uint8_t>(kind)];
}

int main(int count, char **arguments)
{
    /* A frame may refer back to the 64 KiB before it. */
    static char packed[tracy::LZ4Size], frames[3 * tracy::TargetFrameSize];
    LZ4_streamDecode_t *stream = LZ4_createStreamDecode();
    tracy::ServerQueryPacket goodbye = {tracy::ServerQueryTerminate, 0, 0};
    char *at = frames;
    if (count != 2 || !connect_to(static_cast<uint16_t>(strtol(arguments[1], nullptr, 10))) ||
        !shake_hands())
        return 1;
    while (!count_of(QueueType::Terminate)) {
        tracy::lz4sz_t size;
        if (!take(&size, sizeof size) || size > sizeof packed || !take(packed, size))
            return 1;
        int plain = LZ4_decompress_safe_continue(stream, packed, at, static_cast<int>(size),
                                                 tracy::TargetFrameSize);
        if (plain < 0)
            return 1;
        count_items(at, at + plain);
        at += plain;
        if (at + tracy::TargetFrameSize > frames + sizeof frames)
            at = frames;
    }
    printf("%llu %llu %llu\n", count_of(QueueType::ZoneBegin), count_of(QueueType::ZoneEnd), bytes);
    return !give(&goodbye, sizeof goodbye);
}
