/* Formatted events. Where snprintf is the reference, its result is printed, one a line. */
#include "scenario.h"
#include "wisp.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wformat"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wformat-overflow"
#endif

#define BOTH(...)                                                                                  \
    do {                                                                                           \
        WISP_MARK(__VA_ARGS__);                                                                    \
        printf(__VA_ARGS__);                                                                       \
        putchar('\n');                                                                             \
    } while (0)

static void integers(void)
{
    static const long long numbers[] = {0,     1,     -1,      127,     128,       -129,
                                        65535, 65536, INT_MAX, INT_MIN, LLONG_MAX, LLONG_MIN};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        long long n = numbers[i];
        int d = (int)n;
        BOTH("%d %i %u %x %X %o %#x %#o", d, d, d, d, d, d, d, d);
        BOTH("%hhd %hhu %hhx %hd %hu %hx", d, d, d, d, d, d);
        BOTH("%ld %lu %lld %llu %llx", (long)n, (long)n, n, n, n);
        BOTH("%zu %zd %td %jd %ju %" PRIx64, (size_t)n, (ssize_t)n, (ptrdiff_t)n, (intmax_t)n,
             (uintmax_t)n, (uint64_t)n);
        BOTH("[%5d|%-5d|%05d|%+d|% d|%.3d|%.0d|%+8.4d|%-#12x]", d, d, d, d, d, d, d, d, d);
        BOTH("[%*d|%*d|%.*d|%.*d|%0*.*x]", 6, d, -6, d, 4, d, -4, d, 12, 3, d);
        BOTH("[%p|%20p|%-20p]", (void *)(intptr_t)n, (void *)(intptr_t)n, (void *)(intptr_t)n);
    }
}

static void floats(void)
{
    static const double numbers[] = {0,       -0.0,         0.1,      -2.5, 1e-7, 123456789.125,
                                     DBL_MAX, DBL_TRUE_MIN, INFINITY, NAN};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        double x = numbers[i];
        BOTH("%f %F %e %E %g %G %a %A", x, x, x, x, x, x, x, x);
        BOTH("[%.0f|%#.0f|%10.3f|%-+12.2e|%010g|%.17g|%*.*f]", x, x, x, x, x, x, 9, 2, x);
        BOTH("%d %Lf %d %Lg %lf", 1, (long double)x, 2, (long double)x, x);
    }
}

static void strings(void)
{
    BOTH("no values, 100%%");
    BOTH("[%s|%s|%8s|%-8s|%.2s|%8.2s|%.0s|%.9s]", "", "héllo", "ab", "ab", "abc", "abc", "abc",
         "abc");
    BOTH("[%.*s|%.*s|%*s|%*.*s]", 2, "abc", -1, "abc", -5, "abc", 5, 1, "abc");
    BOTH("[%c|%3c|%-3c|%s]", 'a', 'b', 'c', "%d %s %n");
    BOTH("[%s]", (char *)NULL);
}

static void wide(void)
{
    CHECK(setlocale(LC_ALL, "C.UTF-8"));
    BOTH("[%ls|%lc|%ls|%d]", L"wide é€😀", (wint_t)L'€', L"", 5);
    BOTH("[%8ls|%-8ls]", L"abc", L"abc");
    BOTH("[%.2ls|%.*ls|%.9ls]", L"abcdef", 3, L"abcdef", L"abc");
}

static void numbered(void)
{
    BOTH("%2$s %1$d %3$.1f %2$s", 1, "two", 3.0);
    BOTH("[%1$.*2$s|%3$*2$d]", "abcdef", 3, 7);
    BOTH("%1$.2s %1$s", "abcdef");
}

static void numbered_twice(void)
{
    BOTH("%1$d is %1$#x", -1);
    BOTH("%1$.*2$s of %1$s", "abcdef", 3);
}

static void guarded(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *bytes = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *end = bytes + page;
    CHECK(bytes != MAP_FAILED && !mprotect(end, page, PROT_NONE));
    memset(bytes, 'x', page);
    WISP_MARK("%.*s", 3, end - 3);
    WISP_MARK("%.4s", end - 4);
    WISP_MARK("[%.*s]", 0, end);
    WISP_MARK("%1$.*2$s", end - 5, 5);
    wisp_mark(wisp_site_create(end - 1, 1, end - 1, 1, 0, end - 1, 1), end - 6, 6);
    end[-1] = 0;
    WISP_MARK("%s", end - 3);
}

static void odd(void)
{
    int untouched = 5;
    WISP_MARK("a%nb %d", &untouched, 6);
    WISP_MARK("%.*s %ls", 10, (char *)NULL, (wchar_t *)NULL);
    CHECK(untouched == 5);
#define TEN(x) x, x, x, x, x, x, x, x, x, x
#define TEN_D "%d%d%d%d%d%d%d%d%d%d"
    WISP_MARK(TEN_D TEN_D TEN_D "%d%d%d%s", TEN(1), TEN(2), TEN(3), 4, 5, 6, "text");
}

static void long_text(void)
{
    static char text[100000];
    memset(text, 'x', sizeof text - 1);
    WISP_MARK("%.*s", WISP_MAX_TEXT, text);
    WISP_MARK("%.*s", WISP_MAX_TEXT + 1, text);
    WISP_MARK("%s", text);
    WISP_MARK("%s%s%s", text, text, text);
    for (size_t i = 0; i < 9000; i++)
        text[i] = "€"[i % 3];
    WISP_MARK("%s", text);
}

static void groups(void)
{
    for (int i = 0; i < 6; i++) {
        const char *text = i % 3 ? "apple" : "pear";
        WISP_SCOPEF("row %d", i);
        WISP_SCOPEF("eat %s", text);
        WISP_SCOPEF("%s", text);
        WISP_SCOPEF("%.*s", 2, text);
    }
}

int main(int argc, char **argv)
{
    SCENARIO(integers);
    SCENARIO(floats);
    SCENARIO(strings);
    SCENARIO(wide);
    SCENARIO(numbered);
    SCENARIO(numbered_twice);
    SCENARIO(guarded);
    SCENARIO(odd);
    SCENARIO(long_text);
    SCENARIO(groups);
    return 2;
}
