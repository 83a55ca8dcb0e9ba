/* Calls BLAS and LAPACK in each style, and fails unless the results are right. */
#include <stddef.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *, size_t, size_t);
void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float,
                 float *, int);
void cblas_dtrsm(int, int, int, int, int, int, int, double, const double *, int, double *, int);
float cblas_sdot(int, const float *, int, const float *, int);
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dgeqrf_(const int *, const int *, double *, const int *, double *, double *, const int *,
             int *);

enum { N = 60, ROW_MAJOR = 101, NO_TRANSPOSE = 111, LOWER = 122, NON_UNIT = 131, RIGHT = 142 };

static double a[N * N], b[N * N], c[N * N];
static float x[N * N], y[N * N];

int main(void)
{
    int m = 10, n = 20, k = 30, size = N, query = -1, info = 0;
    double one = 1, zero = 0;
    for (int i = 0; i < N * N; i++) {
        a[i] = i % (N + 1) ? 0 : 4;
        x[i] = 1;
        b[i] = 1;
    }
    dgemm_("N", "N", &m, &n, &k, &one, b, &size, b, &size, &zero, c, &size, 1, 1);
    cblas_sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, 2, 3, 4, 2, x, N, x, N, 0, y, N);
    dpotrf_("L", &size, a, &size, &info, 1);
    cblas_dtrsm(ROW_MAJOR, RIGHT, LOWER, NO_TRANSPOSE, NON_UNIT, 5, 7, 6, a, N, b, N);
    int is_right = (int)c[0] == k && (int)y[0] == 8 && (int)a[0] == 2 && (int)b[0] == 3;
    dgeqrf_(&size, &size, a, &size, b, c, &query, &info);
    return !is_right || info || (int)cblas_sdot(50, x, 1, x, 1) != 50;
}
