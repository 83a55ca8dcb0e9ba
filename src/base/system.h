/* What the tool asks of the system beyond C and threads. system_posix.c and system_windows.c
 * answer. All text is UTF-8, and what fails sets errno. */
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include "format/text.h"

#include <pthread.h>
#include <stdio.h>

#ifdef _WIN32
#define FOLDER_MARKS "/\\:"
#define PATH_LIST_MARK ";"
#define TEMPORARY_VARIABLE "TMP"
#define putchar_unlocked _putchar_nolock
enum { SHELL_LOOKS_HERE = true };
#else
#define FOLDER_MARKS "/"
#define PATH_LIST_MARK ":"
#define TEMPORARY_VARIABLE "TMPDIR"
enum { SHELL_LOOKS_HERE = false };
#endif

/* What else it takes for a program to have debug information, in words that end a sentence. */
#ifdef __APPLE__
#define AFTER_BUILDING ", and run dsymutil on the program"
#else
#define AFTER_BUILDING ""
#endif

/* ---- The terminal ---- */

/* First of all. Afterwards stdout passes bytes on unchanged, and a terminal shows them as UTF-8. */
void set_up_output(void);
/* Zero if stdout is no terminal. */
size_t terminal_columns(void);
/* The columns that a printable character takes. */
size_t character_width(uint32_t character);
/* So that the system's shell reads it back as one word. */
void add_shell_word(wispi_builder *out, const char *word);

/* ---- Files ---- */

typedef enum { KIND_MISSING, KIND_FILE, KIND_FOLDER, KIND_OTHER } file_kind;

/* A link is KIND_OTHER. */
file_kind kind_at(const char *path);
/* Would merely looking at it send the user's credentials to a host that the path names? */
bool is_network_path(const char *path);
/* To be freed, or NULL. */
char *whole_path(const char *path);

/* Gives a handle that the recorder's functions also take, or -1. It never waits for a pipe. */
int open_to_read(const char *path);
int copy_handle(int handle);
void close_handle(int handle);
file_kind kind_of(int handle, uint64_t *size);
/* When it was last written, moved or copied, in nanoseconds since 1970. */
uint64_t changed_at(int handle);
/* How many bytes there were, or -1. */
int64_t read_at(int handle, uint64_t offset, void *bytes, size_t size);
int64_t write_at(int handle, uint64_t offset, const void *bytes, size_t size);
void allow_open_files(size_t count);

const char *temporary_folder(void);
/* A handle to read and write, or -1. The file is in that folder, and goes with its last handle. */
int create_nameless_file(void);

/* Takes the handle, to write to it. */
FILE *stream_for(int handle);
bool make_folder(const char *path);

/* Where the links at a path lead, even if nothing is there. To be freed. It stops at a name for one
 * of this process's own handles. */
char *behind_links(const char *path);
/* Such as /dev/stdout. */
bool names_own_handle(const char *path);

/* When it was last written, in nanoseconds since 1970, or zero. */
uint64_t written_at(int handle);
void set_written_at(int handle, uint64_t ns);

/* ---- This process ---- */

void set_variable(const char *name, const char *value);
void sleep_ms(int ms);
/* Lets other threads go before this one. On Linux, that holds for the threads that it starts too.
 */
void lower_priority(void);
/* Bytes that nobody can guess: 256 at most. */
bool fill_with_secret(void *bytes, size_t size);
/* A hint for a large allocation that is about to be filled: it saves page faults. */
void favour_huge_pages(void *bytes, size_t size);

/* No signal goes to the thread. Returns 0 or an errno value. */
int start_background_thread(pthread_t *thread, void *(*run)(void *), void *context);

/* The first Ctrl-C, hangup or request to end calls this and no more. It may be a signal handler. */
void on_first_interrupt(void (*note)(int number));
/* The same, but the process then ends. A limit on the size of files becomes an error of writing. */
void before_being_ended(void (*clean_up)(void));
/* If a file is cut short under a mapping that is then used, the process ends with this line, as
 * `fail` would end it. NULL undoes that. */
void on_lost_mapping(const char *line);

#endif
