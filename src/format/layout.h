/* The fixed structures of a trace file. docs/reference/format.md is the specification. */
#ifndef WISPI_LAYOUT_H
#define WISPI_LAYOUT_H

#include "format/linkage.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Wisp needs a little-endian processor"
#endif

#define WISPI_FILE_MAGIC "\x89WISP\r\n\x1a"
#define WISPI_CHUNK_MAGIC 0x6b4357f7u /* "\xf7WCk": never valid UTF-8. */
#define WISPI_SLOT_MAGIC 0x745357f7u  /* "\xf7WSt" */

enum {
    WISPI_FORMAT_VERSION = 1,
    WISPI_MAX_CHUNK = 1 << 20,
    WISPI_MAX_SOURCES = 256 << 20, /* The bytes of source files that a trace may hold. */
    WISPI_MAX_CATEGORIES = 512,
    WISPI_MAX_BUILD_ID = 136, /* In hexadecimal digits, with a terminator. */
    WISPI_LISTED_SPANS = 64,
    WISPI_SLOT_HEAD = 64, /* A slot's chunk begins this far in. */
    WISPI_LABELS_SLOT = 512,
    WISPI_PAGE = 4096
};

enum {
    WISPI_CLOCK_MONOTONIC,
    WISPI_CLOCK_TSC,
    WISPI_CLOCK_CNTVCT,
    WISPI_CLOCK_CUSTOM,
    WISPI_CLOCK_IMPORTED
};

/* One moment, read on both clocks. */
typedef struct wispi_sync_point {
    uint64_t tick;
    uint64_t ns;
} wispi_sync_point;

enum {
    WISPI_FILE_RING = 1,
    WISPI_FILE_SNAPSHOT = 2, /* Its names may tell of more than its threads' chunks hold. */
    WISPI_FILE_BOARD = 4
};

/* On a board, a site from this on is a function: this plus its address, with the lowest bit set. */
#define WISPI_FIRST_ADDRESS_SITE 0x10000u

/* Why a trace lacks something that it was meant to have. */
enum {
    WISPI_GAP_ESCAPED = 1,     /* A program ran without the probes. */
    WISPI_GAP_UNREACHED = 2,   /* A program could not open the trace. */
    WISPI_GAP_CONFINED = 4,    /* A seccomp filter forbade the recorder's system calls. */
    WISPI_GAP_TRUNCATED = 8,   /* The file was cut while it was being written. */
    WISPI_GAP_DISK = 16,       /* The disk was nearly full. */
    WISPI_GAP_UNANSWERED = 32, /* A process had a question after `wisp record` had ended. */
    WISPI_GAP_UNSAMPLED = 64,  /* Set until `wisp record` has sampled all to its end. */
    WISPI_GAP_PAUSED = 128,    /* Something was allocated while recording was paused or stopped. */
    WISPI_GAP_SAMPLED = 256    /* Only a sample of the heap's blocks was recorded. */
};

typedef struct wispi_file_header {
    char magic[8];
    uint32_t version;
    uint32_t size; /* Where the first slot or chunk may begin. */
    uint64_t id;
    uint32_t clock;
    uint32_t flags;
    uint64_t ticks_per_second; /* Zero if the pairs give the rate. */
    wispi_sync_point start;
    uint64_t wall_ns;
    char host[60];
    uint32_t check;

    /* These change while recording. */
    uint64_t written;  /* The end of the furthest finished write. */
    uint64_t lost;     /* Events that no chunk accounts for. */
    uint64_t taken_ns; /* Of a snapshot: the system's clock when it was taken. */
    uint32_t chunks;   /* The serial of the last chunk begun. */
    uint32_t events;   /* Of a board: those in all its closed chunks. It wraps. */
    uint64_t stopped;  /* Of a board: the tick at which it stopped, plus one. */
    uint32_t gaps;
    uint32_t spare[4];
    uint32_t seal; /* Of a header that a board sent. */
} wispi_file_header;

/* Which traced calls are recorded. Zero means no limit. */
typedef struct wispi_call_limits {
    uint64_t min_ticks;
    uint32_t max_depth;
    uint32_t has_patterns; /* Ask about each function. */
} wispi_call_limits;

enum {
    WISPI_ASK_WANTED = 1,
    WISPI_ASK_NESTING,
    WISPI_ASK_RULE,
    WISPI_ASK_PLAN,
    WISPI_ASK_PIECE, /* A piece of a plan comes back in the place of the path. */
    WISPI_ASK_SCAN   /* The process's id is in the place of the build id. */
};
enum { WISPI_WANTED = 1, WISPI_UNWANTED = 2 };
enum {
    WISPI_REQUEST_FREE,
    WISPI_REQUEST_TAKEN,
    WISPI_REQUEST_ASKED,
    WISPI_REQUEST_ANSWERED,
    WISPI_REQUEST_STATES
};

/* What a traced process asks `wisp record` about an address in a module. */
typedef struct wispi_request {
    uint32_t is_served;
    uint32_t state; /* Counts up through the states above, round and round. */
    uint32_t kind, spare;
    wispi_atomic_64 address, answer;
    char build_id[WISPI_MAX_BUILD_ID];
    char path[2048];
} wispi_request;

enum {
    WISPI_PROBE_HEAP = 1,
    WISPI_PROBE_LOCKS = 2,
    WISPI_PROBE_CALLS = 4,
    WISPI_PROBE_ARGUMENTS = 8,
    WISPI_PROBE_OPENMP = 16,
    WISPI_PROBE_MPI = 32,
    WISPI_PROBE_BLAS = 64,
    WISPI_PROBE_LIBRARIES = WISPI_PROBE_OPENMP | WISPI_PROBE_MPI | WISPI_PROBE_BLAS
};

/* What the library that `wisp record` preloads is to watch. */
typedef struct wispi_probes {
    uint32_t wanted;
    uint32_t calls_per_ms; /* Of CPU time: the budget for patched calls, or zero for none. */
    wispi_atomic_64 paused_ns, resumed_ns; /* When those last happened, for the kernel's samples. */
    uint64_t heap_sample;                  /* One block in about so many bytes, or zero for all. */
} wispi_probes;

typedef struct wispi_ring {
    uint32_t segments, segment_size; /* Zero unless the file is a ring. */
    uint32_t hand, next_owner;       /* Where the searches for a segment and for an owner go on. */
    uint32_t owners, live_owners;
} wispi_ring;

/* In a ring, this follows the header of a slot for labels. */
typedef struct wispi_ring_owner {
    uint64_t events; /* Those in its closed chunks and before them. Readers use only this. */
    uint64_t pid;    /* Of a process. */
    uint32_t use, is_alive;
    uint32_t closed, taken; /* Its segments so far. They go on from the last owner's. */
    uint32_t process;       /* Of a thread: the owner that has its names. */
    uint32_t threads;       /* Of a process. */
} wispi_ring_owner;

/* The first page of a file, which the processes of a recording map and share. */
typedef struct wispi_shared_page {
    wispi_file_header header;

    uint64_t reserved; /* The end of the space given out. */
    uint64_t limit;
    uint64_t creator;
    uint32_t processes;
    uint32_t unfinished;
    uint32_t retired;    /* The file was turned into JSON and removed. */
    uint32_t threads;    /* That have recorded. */
    uint32_t was_silent; /* `wisp record` ended with nothing recorded. */
    uint32_t path_check; /* The checksum of the path at which `wisp record` made the file. */
    uint32_t spare[2];
    uint64_t room_until; /* The disk was found to have room for the file to grow this far. */

    uint32_t control; /* Read by every begin, so it has a cache line to itself. */
    uint32_t padding[11];
    wispi_call_limits calls;
    char categories[2][WISPI_MAX_CATEGORIES];
    wispi_request request;
    wispi_ring ring;
    wispi_probes probes;
} wispi_shared_page;

/* More of the control word: which list of categories is in force, a bit that keeps the word from
 * matching a new site's stamp, and a count of changes. */
enum { WISPI_CONTROL_LIST = 4, WISPI_CONTROL_VALID = 8, WISPI_CONTROL_CHANGE = 16 };

/* Space in which a chunk is written in place. */
typedef struct wispi_slot_header {
    uint32_t magic;
    uint32_t size;
    uint32_t spare;
    uint32_t check;
} wispi_slot_header;

enum { WISPI_CHUNK_NAMES = 1, WISPI_CHUNK_THREAD = 2, WISPI_CHUNK_KERNEL = 3 };

#define WISPI_KERNEL_STREAM UINT32_MAX

/* Plus a thread's stream: the sequence number of a names chunk that has only its labels. */
#define WISPI_LABELS_SEQUENCE (UINT64_C(1) << 62)

enum {
    WISPI_CHUNK_NESTED = 1, /* A signal handler wrote it while the chunk before was in mid-event. */
    WISPI_CHUNK_PACKED = 2  /* It is compressed, and `folded_at` is the size that it had. */
};

/* It holds spans with their own times; events of fibers or async spans. */
enum { WISPI_HOLDS_EXPLICIT = 1, WISPI_HOLDS_FIBERS = 2 };
/* For kinds 3 to 7, 14, 15, 21 and 28 to 30, the bit of that number says that there is no such
 * event. Flows have none, since an older copy of the recorder may write them into a newer one's
 * chunk. */
enum { WISPI_LACKS_ALL = 0x7020c0f8 };

typedef struct wispi_chunk_header {
    uint32_t magic;
    uint16_t kind;
    uint16_t flags;
    uint32_t process;
    uint32_t stream;
    uint64_t sequence;
    uint64_t events_before;
    wispi_sync_point start;
    uint32_t serial; /* Counts the chunks of the whole file as they are begun. */
    uint32_t check;

    /* These change while the chunk is live. */
    uint64_t cursor;
    uint32_t holds;
    uint32_t folded_at; /* Void if the chunk before has grown to this size. */
    uint32_t checksum;
    uint32_t seal;
} wispi_chunk_header;

WISPI_ASSERT_SIZE(file_header, sizeof(wispi_file_header) == 192);
WISPI_ASSERT_SIZE(control, offsetof(wispi_shared_page, control) == 256);
WISPI_ASSERT_SIZE(page, sizeof(wispi_shared_page) <= WISPI_PAGE);
WISPI_ASSERT_SIZE(owner, sizeof(wispi_slot_header) + sizeof(wispi_ring_owner) <= WISPI_SLOT_HEAD);
WISPI_ASSERT_SIZE(chunk_header, sizeof(wispi_chunk_header) == 80);
WISPI_ASSERT_SIZE(cursor, offsetof(wispi_chunk_header, cursor) == WISPI_CURSOR_OFFSET);
WISPI_ASSERT_SIZE(slack, sizeof(wispi_chunk_header) > WISPI_END_SLACK);

/* Kinds of event. Those from WISPI_PROCESS on belong in names chunks. */
enum {
    WISPI_BEGIN = 1,
    WISPI_END = 2,
    WISPI_ARG = 3,
    WISPI_NOTE = 4,
    WISPI_WORK = 5,
    WISPI_MARK = 6,
    WISPI_COUNTER = 7,
    WISPI_SPAN_AT = 8,
    WISPI_STRAY_END = 9,
    WISPI_DEPTH = 10,
    WISPI_OPEN_SPAN = 11,
    WISPI_CLOCK = 12,
    WISPI_OVERHEAD = 13,
    WISPI_FRAME_BEGIN = 14,
    WISPI_FRAME_END = 15,
    WISPI_FIBER = 16,
    WISPI_FIBER_NAME = 17,
    WISPI_FIBER_END = 18,
    WISPI_ASYNC_BEGIN = 19,
    WISPI_ASYNC_END = 20,
    WISPI_ASYNC_ARG = 21,
    WISPI_WRITE = 22,
    WISPI_READ = 23,
    WISPI_READ_NEXT = 24,
    WISPI_SEND = 25,
    WISPI_RECEIVE = 26,
    WISPI_WAKE = 27,
    WISPI_ALLOC = 28,
    WISPI_FREE = 29,
    WISPI_SAMPLE = 30,
    WISPI_ON_CORE = 31,
    WISPI_OFF_CORE = 32,
    WISPI_CPU_TIME = 33,
    WISPI_BLOCKED_TIME = 34,
    WISPI_SHORT_ALLOC = 35,
    WISPI_SHORT_FREE = 36,
    WISPI_TIME_OFF_CORE = 37,
    WISPI_CYCLIC_CALL = 38,
    WISPI_MEMORY = 46, /* It is in names chunks. */
    WISPI_ON_FIBER = 47,

    WISPI_PROCESS = 48,
    WISPI_SITE = 49,
    WISPI_THREAD = 50,
    WISPI_THREAD_NAME = 51,
    WISPI_THREAD_ORDER = 52,
    WISPI_THREAD_END = 53,
    WISPI_INFO = 54,
    WISPI_PROCESS_END = 55,
    WISPI_RESULT = 56,
    WISPI_SYMBOL = 57,
    WISPI_FIBER_LABEL = 58,
    WISPI_STACK = 59,
    WISPI_PLACE = 60,
    WISPI_TASK = 61,
    WISPI_SOURCE_TEXT = 62,
    WISPI_PROBE_REMOVED = 63
};

/* Why a thread left its core. */
enum { WISPI_BLOCKED = 0, WISPI_PREEMPTED = 1, WISPI_TASK_ENDED = 2 };

/* CPU time that is known to be the program's, but not whose or when. */
enum { WISPI_OF_ANY_THREAD = 1 };

#define WISPI_KERNEL_MODULE "kernel"
#define WISPI_JIT_MODULE "jit"
#define WISPI_RESIDENT_NAME "resident"

enum {
    WISPI_MAX_STACK = 256,  /* The innermost frames that are kept. */
    WISPI_MAX_INLINED = 30, /* Functions that are open at one address. */
    WISPI_ROUND_SHIFT = 56  /* Above a barrier's address, its key counts its rounds. */
};

/* The most nanoseconds or events that one sample stands for. */
#define WISPI_LARGEST_SAMPLE (UINT64_C(1) << 40)

/* Keys of the facts that `wisp record`, its probes and an import give. */
#define WISPI_SAMPLING_FACT "sampling"
#define WISPI_EVENT_FACT "sampled event"
#define WISPI_UNIT_FACT "unit of the event"
#define WISPI_SAMPLED_TIME_FACT "sampled time"
#define WISPI_OTHER_EVENTS_FACT "other events"
#define WISPI_NO_TIMELINE_FACT "no timeline"
#define WISPI_STACKS_FACT "about the stacks"
#define WISPI_REFUSAL_FACT "not looked into"
#define WISPI_SAMPLER_LOSS_FACT "events that the sampler lost"
#define WISPI_BUDGET_FACT "budget for calls"
#define WISPI_NO_HEAP_FACT "heap not recorded"
#define WISPI_HEAP_SAMPLE_FACT "bytes for each sampled block"
#define WISPI_ATTACHED_FACT "heap"
#define WISPI_HEAP_END_FACT "heap recorded until, in monotonic ns"
#define WISPI_TIME_UP_FACT "time was up at, in monotonic ns"
#define WISPI_UNSCANNED_FACT "heap not scanned"
#define WISPI_CORES_FACT "cores"
#define WISPI_THREAD_TIMES_FACT "time off the core"
#define WISPI_UNSEEN_WAITS_FACT "waits not recorded"
#define WISPI_OPENMP_FACT "OpenMP runtime"
#define WISPI_REPLACED_RUNTIME "LLVM's, in place of GCC's"
#define WISPI_RANK_FACT "MPI rank"
#define WISPI_RANKS_FACT "MPI ranks"
#define WISPI_ESCAPE_FACT "not recorded: " /* And a program's path. */

/* In a stray end: it is a scope's, and no WISP_END. */
enum { WISPI_STRAY_SCOPE = 1 };

/* Why a span ended, if not by its own end. */
enum {
    WISPI_ENDED = 0,
    WISPI_ENDED_FORGOTTEN = 1,
    WISPI_ENDED_UNWOUND = 2,
    WISPI_ENDED_BELOW = 3, /* It is not the innermost: the spans above it go on. */
    WISPI_MAX_CARRIED = 64
};

/* More of a site's flags. */
enum {
    WISPI_SITE_FUNCTION = 4,
    WISPI_SITE_MODULE = 8,
    WISPI_SITE_FIRMWARE = 32,
    WISPI_SITE_IN_STACK = 64, /* A line in a function. Its category is its module's name. */
    WISPI_SITE_PROBE = 2048   /* `wisp record` put it there, not the program. */
};

enum { WISPI_PROCESS_EXITED = 1, WISPI_PROCESS_STOPPED = 2, WISPI_PROCESS_RESTARTED = 3 };

WISPI_INLINE bool wispi_is_fiber_event(uint32_t kind)
{
    return (kind >= WISPI_FIBER && kind <= WISPI_ASYNC_ARG) || kind == WISPI_ON_FIBER;
}

/* This version knows it in a thread's chunk. */
WISPI_INLINE bool wispi_is_of_threads(uint32_t kind)
{
    return (kind >= WISPI_BEGIN && kind <= WISPI_SAMPLE) || kind == WISPI_TIME_OFF_CORE ||
           kind == WISPI_ON_FIBER;
}

WISPI_INLINE bool wispi_is_counted(uint32_t kind)
{
    return kind < WISPI_DEPTH || (kind > WISPI_OVERHEAD && kind < WISPI_ON_FIBER);
}

/* Its site is a name, and its value a key. */
WISPI_INLINE bool wispi_is_flow(uint32_t kind)
{
    return kind >= WISPI_WRITE && kind <= WISPI_WAKE;
}

/* Its site is a pool, and its first value an address. */
WISPI_INLINE bool wispi_is_pooled(uint32_t kind)
{
    return kind == WISPI_ALLOC || kind == WISPI_FREE;
}

WISPI_INLINE bool wispi_is_switch(uint32_t kind)
{
    return kind == WISPI_ON_CORE || kind == WISPI_OFF_CORE;
}

/* The sampler's sums of time, which are no moments on a timeline. */
WISPI_INLINE bool wispi_is_account(uint32_t kind)
{
    return kind == WISPI_CPU_TIME || kind == WISPI_BLOCKED_TIME || kind == WISPI_CYCLIC_CALL;
}

WISPI_INLINE uint32_t wispi_used(uint64_t cursor)
{
    return (uint32_t)cursor;
}

WISPI_INLINE uint32_t wispi_events(uint64_t cursor)
{
    return (uint32_t)(cursor >> 32);
}

WISPI_INTERNAL uint32_t wispi_checksum(const void *bytes, size_t size);

/* What the `check` and `seal` fields should hold. */
WISPI_INTERNAL uint32_t wispi_file_check(const wispi_file_header *header);
WISPI_INTERNAL uint32_t wispi_slot_check(const wispi_slot_header *header);
WISPI_INTERNAL uint32_t wispi_chunk_check(const wispi_chunk_header *header);
WISPI_INTERNAL uint32_t wispi_chunk_seal(const wispi_chunk_header *header);

WISPI_INLINE uint32_t wispi_file_seal(const wispi_file_header *header)
{
    return wispi_checksum(header, offsetof(wispi_file_header, seal));
}

/* Sums the chunk's events and seals its header. A kill midway leaves it live. */
WISPI_INTERNAL void wispi_seal(wispi_chunk_header *header, const void *events);

#endif
