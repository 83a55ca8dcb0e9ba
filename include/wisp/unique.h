/* A new name at each use. Clang's -pedantic allows __COUNTER__ only to a system header, and the
 * rest of a file cannot stop being one, so this comes last in the single header. */
#ifndef WISPI_UNIQUE_H
#define WISPI_UNIQUE_H

#if defined(__clang__) && __INCLUDE_LEVEL__
#pragma clang system_header
#endif

#define WISPI_UNIQUE WISPI_JOIN(wispi_scope_, __COUNTER__)

#endif
