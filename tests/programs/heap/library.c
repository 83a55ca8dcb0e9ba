/* Uses the C library. With an argument, it forgets to give back what it was handed. */
#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <grp.h>
#include <iconv.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static int tidy;

#define USE(name, acquire, release)                                                                \
    static void with_##name(void)                                                                  \
    {                                                                                              \
        if (!(acquire))                                                                            \
            abort();                                                                               \
        if (tidy)                                                                                  \
            (release);                                                                             \
    }

static char *text;
static wchar_t *wide;
static size_t size;
static FILE *file;
static DIR *folder;
static struct dirent **entries;
static struct addrinfo *found, numeric = {.ai_flags = AI_NUMERICHOST};
static regex_t expression;
static glob_t paths;
static locale_t locale;
static iconv_t converter;

static int is_dot(const struct dirent *entry)
{
    return !strcmp(entry->d_name, ".");
}

static int read_line(void)
{
    text = NULL;
    return getline(&text, &size, stdin) > 0;
}

USE(strdup, text = strdup("text"), free(text))
USE(strndup, text = strndup("text", 2), free(text))
USE(wcsdup, wide = wcsdup(L"text"), free(wide))
USE(asprintf, asprintf(&text, "%d", 42) > 0, free(text))
USE(getline, read_line(), free(text))
USE(fopen, (file = fopen("/dev/null", "r")) && fgetc(file) == EOF, fclose(file))
USE(opendir, folder = opendir("/"), closedir(folder))
USE(scandir, scandir("/", &entries, is_dot, alphasort) == 1, (free(entries[0]), free(entries)))
USE(realpath, text = realpath("/dev/null", NULL), free(text))
USE(getcwd, text = getcwd(NULL, 0), free(text))
USE(getaddrinfo, !getaddrinfo("127.0.0.1", NULL, &numeric, &found), freeaddrinfo(found))
USE(regcomp, !regcomp(&expression, "a[bc]+", REG_EXTENDED), regfree(&expression))
USE(open_memstream, file = open_memstream(&text, &size), (fclose(file), free(text)))
USE(glob, !glob("/dev/nul*", 0, NULL, &paths), globfree(&paths))
USE(newlocale, locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), freelocale(locale))
USE(iconv_open, (converter = iconv_open("UTF-16", "UTF-8")) != (iconv_t)-1, iconv_close(converter))

static void nothing(void)
{
}

static void *idle(void *unused)
{
    strerror(123456);
    return unused;
}

/* The library keeps something for each of these. */
static void fill_caches(void)
{
    time_t now = time(NULL);
    pthread_t thread;
    setlocale(LC_ALL, "C.UTF-8");
    printf("%d\n", localtime(&now)->tm_year > 0);
    getpwnam("root");
    getgrgid(0);
    dlopen("libm.so.6", RTLD_NOW);
    dlopen("no such library", RTLD_NOW);
    dlerror();
    setenv("A_NEW_VARIABLE", "1", 1);
    putenv("ANOTHER=2");
    for (int i = 0; i < 100; i++)
        atexit(nothing);
    if (!pthread_create(&thread, NULL, idle, NULL))
        pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    (void)arguments;
    tidy = count == 1;
    with_strdup();
    with_strndup();
    with_wcsdup();
    with_asprintf();
    with_getline();
    with_fopen();
    with_opendir();
    with_scandir();
    with_realpath();
    with_getcwd();
    with_getaddrinfo();
    with_regcomp();
    with_open_memstream();
    with_glob();
    with_newlocale();
    with_iconv_open();
    fill_caches();
    return 0;
}
