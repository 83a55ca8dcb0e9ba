/* The little of a C library that the recorder needs, made of bare system calls. */
#ifndef AGENT_LIBC_H
#define AGENT_LIBC_H

/* Unmaps all that mmap has given out and that is still there. */
void unmap_everything(void);

#endif
