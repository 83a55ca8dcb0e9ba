/* Stands in for each header of Microsoft's C library, which cannot be had here. */
#ifndef MSVC_LIBC_H
#define MSVC_LIBC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { ENOENT = 2, EIO = 5, EBADF = 9, ENOMEM = 12, EACCES, EBUSY = 16, EINVAL = 22 };
enum { EFBIG = 27, ENOSPC, EROFS = 30, ENAMETOOLONG = 38, EILSEQ = 42 };
enum { EEXIST = 17, EMLINK = 31, ERANGE = 34, ENOSYS = 40, ENOTEMPTY = 41 };
int *_errno(void);
#define errno (*_errno())

typedef struct __declspec(align(16)) {
    long long words[32];
} jmp_buf[1];
int _setjmp(jmp_buf);
#define setjmp _setjmp
__declspec(noreturn) void longjmp(jmp_buf, int);

void *memchr(const void *, int, size_t);
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
char *strchr(const char *, int);
int strcmp(const char *, const char *);
size_t strcspn(const char *, const char *);
size_t strlen(const char *);
int strncmp(const char *, const char *, size_t);
char *strrchr(const char *, int);
size_t strspn(const char *, const char *);
char *strstr(const char *, const char *);

int abs(int);
int atexit(void (*)(void));
double fabs(double);
double strtod(const char *, char **);
int printf(const char *, ...);
int snprintf(char *, size_t, const char *, ...);
int vsnprintf(char *, size_t, const char *, char *);

#ifdef __cplusplus
}
#endif

#endif
