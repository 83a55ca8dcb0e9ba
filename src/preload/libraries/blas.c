/* Interposes the common functions of BLAS and LAPACK. The flop counts are the leading terms of
 * those in LAPACK Working Note 41. */
#include "preload/libraries/targets.h"
#include "preload/runtime_events.h"

typedef uintptr_t word;

/* Every argument is passed on as it came, so one type serves all. A float is the low half of a
 * double's register, and a size of 64 bits is read by its low half. */
#define WORDS(each)                                                                                \
    each(0), each(1), each(2), each(3), each(4), each(5), each(6), each(7), each(8), each(9),      \
        each(10), each(11), each(12), each(13), each(14), each(15), each(16), each(17)
#define PARAMETER(n) word w##n
#define NAME(n) w##n
#define ITEM(n) words[n]
typedef double blas_function(double alpha, double beta, WORDS(PARAMETER));

typedef enum {
    ITERATIVE,
    PER_ITEM,
    PER_PRODUCT,
    SQUARE,
    SQUARE_TWICE,
    RANK_K,
    BY_SIDE,
    BY_SIDE_TWICE,
    LU,
    LU_AND_SOLVE,
    INVERSE,
    CHOLESKY,
    CHOLESKY_AND_SOLVE,
    QR
} flop_rule;

typedef struct blas_shape {
    flop_rule rule;
    uint8_t first_size;
    const char *sizes; /* A letter for each: m, n, k, or r for right-hand sides. */
    uint8_t
        workspace; /* Where its length is, or zero. At -1, the call only asks for that length. */
} blas_shape;

typedef struct blas_routine {
    call_targets targets;
    wisp_site site;
    blas_shape shape;
    bool is_complex, is_c;
    uint8_t skipped; /* CBLAS puts the layout first. */
} blas_routine;

static wisp_site flop_site = PROBE_SITE("flop", "blas", 0);
static wisp_site size_sites[] = {PROBE_SITE("m", "blas", 0), PROBE_SITE("n", "blas", 0),
                                 PROBE_SITE("k", "blas", 0), PROBE_SITE("nrhs", "blas", 0)};

/* Only the outermost call is recorded. An error handler may leave it by a jump, so this is no
 * count.
 */
static WISPI_THREAD_LOCAL uintptr_t outer_frame;

static double count_flops(flop_rule rule, const double *size, bool is_left)
{
    double a = size[0], b = size[1], least = WISPI_MIN(a, b), most = WISPI_MAX(a, b);
    switch (rule) {
    case PER_ITEM:
        return a;
    case PER_PRODUCT:
        return 2 * a * b * size[2];
    case SQUARE:
        return a * a;
    case SQUARE_TWICE:
        return 2 * a * a * b;
    case RANK_K:
        return a * (a + 1) * b;
    case BY_SIDE:
    case BY_SIDE_TWICE:
        return (rule == BY_SIDE ? 1 : 2) * a * b * (is_left ? a : b);
    case LU:
    case QR:
        return (rule == LU ? 1 : 2) * least * least * (most - least / 3);
    case LU_AND_SOLVE:
    case CHOLESKY_AND_SOLVE:
        return (rule == LU_AND_SOLVE ? 2 : 1) * a * a * a / 3 + 2 * a * a * b;
    case INVERSE:
    case CHOLESKY:
        return (rule == INVERSE ? 4 : 1) * a * a * a / 3;
    default:
        return 0;
    }
}

static int32_t integer_at(const blas_routine *routine, const word *words, size_t index)
{
    word given = words[index + routine->skipped];
    return routine->is_c ? (int32_t)given : *(const int32_t *)given;
}

static void describe_call(const blas_routine *routine, const word *words)
{
    enum { CBLAS_LEFT = 141 };
    static const char letters[] = "mnkr";
    const blas_shape *shape = &routine->shape;
    double sizes[] = {1, 1, 1};
    bool has_side = shape->rule == BY_SIDE || shape->rule == BY_SIDE_TWICE;
    bool is_left = has_side && (routine->is_c ? integer_at(routine, words, 0) == CBLAS_LEFT
                                              : (*(const char *)words[0] | ' ') == 'l');
    for (size_t i = 0; shape->sizes[i]; i++) {
        int32_t size = WISPI_MAX(integer_at(routine, words, shape->first_size + i), 0);
        sizes[i] = size;
        record_number(WISPI_ARG, size_sites + (strchr(letters, shape->sizes[i]) - letters),
                      AT_LAST_EVENT, (uint64_t)size);
    }
    double flops = count_flops(shape->rule, sizes, is_left) * (routine->is_complex ? 4 : 1);
    if (shape->rule != ITERATIVE)
        record_number(WISPI_WORK, &flop_site, AT_LAST_EVENT,
                      (uint64_t)WISPI_MIN(flops + 0.5, 1e19));
}

static double pass_on(blas_routine *routine, const void *caller, double alpha, double beta,
                      const word *words)
{
    blas_function *next = (blas_function *)find_target(&routine->targets, caller);
    if (!is_probing(WISPI_PROBE_BLAS) || (uintptr_t)words < outer_frame)
        return next(alpha, beta, WORDS(ITEM));
    bool is_query =
        routine->shape.workspace && integer_at(routine, words, routine->shape.workspace) == -1;
    uint32_t token = begin_runtime_span(is_query ? NULL : &routine->site);
    if (token != WISPI_TOKEN_NONE)
        describe_call(routine, words);
    outer_frame = (uintptr_t)words;
    double result = next(alpha, beta, WORDS(ITEM));
    outer_frame = 0;
    end_runtime_span(token, NOW);
    return result;
}

#define INTERPOSE(symbol, name, is_complex, is_c, skipped, ...)                                    \
    EXPORTED blas_function symbol;                                                                 \
    double symbol(double alpha, double beta, WORDS(PARAMETER))                                     \
    {                                                                                              \
        static blas_routine routine = {{#symbol, NULL, 0, NULL},                                   \
                                       PROBE_SITE(#name, "blas", WISPI_SITE_SCOPED),               \
                                       {__VA_ARGS__},                                              \
                                       is_complex,                                                 \
                                       is_c,                                                       \
                                       skipped};                                                   \
        return pass_on(&routine, __builtin_return_address(0), alpha, beta,                         \
                       (const word[]){WORDS(NAME)});                                               \
    }

#define LAPACK(name, is_complex, ...) INTERPOSE(name##_, name, is_complex, false, 0, __VA_ARGS__)
#define VECTORS(name, is_complex, ...)                                                             \
    LAPACK(name, is_complex, __VA_ARGS__)                                                          \
    INTERPOSE(cblas_##name, name, is_complex, true, 0, __VA_ARGS__)
#define MATRICES(name, is_complex, ...)                                                            \
    LAPACK(name, is_complex, __VA_ARGS__)                                                          \
    INTERPOSE(cblas_##name, name, is_complex, true, 1, __VA_ARGS__)

#define REAL(family, name, ...)                                                                    \
    family(s##name, false, __VA_ARGS__) family(d##name, false, __VA_ARGS__)
#define COMPLEX(family, name, ...)                                                                 \
    family(c##name, true, __VA_ARGS__) family(z##name, true, __VA_ARGS__)
#define BOTH(family, name, ...) REAL(family, name, __VA_ARGS__) COMPLEX(family, name, __VA_ARGS__)

BOTH(VECTORS, axpy, PER_PRODUCT, 0, "n", 0)
REAL(VECTORS, dot, PER_PRODUCT, 0, "n", 0)
REAL(VECTORS, nrm2, PER_PRODUCT, 0, "n", 0)
REAL(VECTORS, scal, PER_ITEM, 0, "n", 0)

BOTH(MATRICES, gemv, PER_PRODUCT, 1, "mn", 0)
REAL(MATRICES, ger, PER_PRODUCT, 0, "mn", 0)
REAL(MATRICES, symv, SQUARE_TWICE, 1, "n", 0)
COMPLEX(MATRICES, hemv, SQUARE_TWICE, 1, "n", 0)
BOTH(MATRICES, trmv, SQUARE, 3, "n", 0)
BOTH(MATRICES, trsv, SQUARE, 3, "n", 0)

BOTH(MATRICES, gemm, PER_PRODUCT, 2, "mnk", 0)
BOTH(MATRICES, symm, BY_SIDE_TWICE, 2, "mn", 0)
COMPLEX(MATRICES, hemm, BY_SIDE_TWICE, 2, "mn", 0)
BOTH(MATRICES, syrk, RANK_K, 2, "nk", 0)
COMPLEX(MATRICES, herk, RANK_K, 2, "nk", 0)
BOTH(MATRICES, syr2k, SQUARE_TWICE, 2, "nk", 0)
COMPLEX(MATRICES, her2k, SQUARE_TWICE, 2, "nk", 0)
BOTH(MATRICES, trmm, BY_SIDE, 4, "mn", 0)
BOTH(MATRICES, trsm, BY_SIDE, 4, "mn", 0)

BOTH(LAPACK, getrf, LU, 0, "mn", 0)
BOTH(LAPACK, getrs, SQUARE_TWICE, 1, "nr", 0)
BOTH(LAPACK, gesv, LU_AND_SOLVE, 0, "nr", 0)
BOTH(LAPACK, getri, INVERSE, 0, "n", 5)
BOTH(LAPACK, potrf, CHOLESKY, 1, "n", 0)
BOTH(LAPACK, potrs, SQUARE_TWICE, 1, "nr", 0)
BOTH(LAPACK, posv, CHOLESKY_AND_SOLVE, 1, "nr", 0)
BOTH(LAPACK, geqrf, QR, 0, "mn", 6)
BOTH(LAPACK, gels, QR, 1, "mnr", 9)
REAL(LAPACK, syev, ITERATIVE, 2, "n", 7)
REAL(LAPACK, syevd, ITERATIVE, 2, "n", 7)
COMPLEX(LAPACK, heev, ITERATIVE, 2, "n", 7)
COMPLEX(LAPACK, heevd, ITERATIVE, 2, "n", 7)
REAL(LAPACK, geev, ITERATIVE, 2, "n", 12)
COMPLEX(LAPACK, geev, ITERATIVE, 2, "n", 11)
BOTH(LAPACK, gesvd, ITERATIVE, 2, "mn", 12)
BOTH(LAPACK, gesdd, ITERATIVE, 1, "mn", 11)
