/* The part of OpenMP's tools interface that Wisp uses, from chapter 4 of the specification, version
 * 5.1. GCC has no header for it. */
#ifndef LIBRARIES_OMPT_H
#define LIBRARIES_OMPT_H

#include <stdint.h>

typedef union ompt_data {
    uint64_t value;
    void *pointer;
} ompt_data;

typedef struct ompt_dependence {
    ompt_data variable;
    int type;
} ompt_dependence;

typedef void ompt_function(void);
typedef ompt_function *ompt_lookup(const char *name);
typedef int ompt_set_callback(int event, ompt_function *callback);

typedef struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, ompt_data *data);
    void (*finalize)(ompt_data *data);
    ompt_data data;
} ompt_tool;

enum {
    ON_THREAD_BEGIN = 1,
    ON_THREAD_END = 2,
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_TASK_CREATE = 5,
    ON_TASK_SCHEDULE = 6,
    ON_IMPLICIT_TASK = 7,
    ON_SYNC_REGION_WAIT = 16,
    ON_MUTEX_RELEASED = 17,
    ON_DEPENDENCES = 18,
    ON_WORK = 20,
    ON_SYNC_REGION = 23,
    ON_MUTEX_ACQUIRE = 26,
    ON_MUTEX_ACQUIRED = 27
};

enum { SCOPE_BEGIN = 1, SCOPE_END = 2 };
enum { THREAD_WORKER = 2 };
/* Every other kind is a barrier. */
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP = 6 };
/* From version 5.2 on, a loop's kind tells its schedule. */
enum {
    WORK_LOOP = 1,
    WORK_SECTIONS = 2,
    WORK_TASKLOOP = 7,
    WORK_STATIC_LOOP = 10,
    WORK_OTHER_LOOP = 13
};
enum { MUTEX_CRITICAL = 5 }; /* Those below it are locks. */
enum { TASK_TASKWAIT = 0x10, TASK_UNDEFERRED = 0x8000000, TASK_FINAL = 0x20000000 };
enum {
    STATUS_YIELD = 2,
    STATUS_EARLY_FULFILL = 5,
    STATUS_LATE_FULFILL = 6,
    STATUS_SWITCH = 7,
    STATUS_TASKWAIT_COMPLETE = 8
};
enum { DEPEND_IN = 1, DEPEND_SOURCE = 5, DEPEND_SINK = 6 };

#endif
