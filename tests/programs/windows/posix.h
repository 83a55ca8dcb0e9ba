/* What the recorder's portable test programs use and MinGW lacks. It stands in for each missing
 * header. Nothing can fork. */
#ifndef WINDOWS_POSIX_H
#define WINDOWS_POSIX_H

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define SIGKILL 9
#define raise(number) end_at_once()
#define fork() (abort(), 0)
#define kill(process, number) (abort(), 0)
#define waitpid(process, status, flags) (abort(), *(status) = 0)
#define wait(status) (abort(), *(status) = 0)
#define pipe(ends) (abort(), (ends)[0] = (ends)[1] = 0)
#define getppid() (abort(), 0)

#define RTLD_NOW 0
#define RTLD_LOCAL 0

#ifdef __cplusplus
extern "C" {
#endif

int end_at_once(void);
void *dlopen(const char *path, int flags);
void *dlsym(void *library, const char *name);
int dlclose(void *library);

#ifdef __cplusplus
}
#endif

#endif
