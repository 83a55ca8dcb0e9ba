/* The shell takes us for the job, and the program is only our child. This makes up the difference
 * in process groups, the terminal and stops. It is for POSIX systems. */
#ifndef LAUNCH_JOB_H
#define LAUNCH_JOB_H

#include <stdbool.h>
#include <sys/types.h>

typedef enum program_place {
    IN_THE_GROUP,
    /* It made a group of its own. Alone it would have led the job's, and so have stayed in that. */
    LEADS_IN_OUR_STEAD,
    HAS_LEFT
} program_place;

/* All of these need our signals to be blocked. */
void begin_job(pid_t program);
void end_job(void);

program_place place_of_program(void);
bool are_we_in_the_group(void);

/* Nothing tells us when the program changes its group, so this must be called now and then. */
void follow_program(void);

/* The program was stopped by this signal. Returns when we go on. */
void stop_with_program(int number);

#endif
