/* libdw and llvm-symbolizer send build ids to the servers in DEBUGINFOD_URLS, which some systems
 * set for every user. */
#ifndef SYMBOLS_SERVERS_H
#define SYMBOLS_SERVERS_H

/* --debuginfod. */
void allow_debug_servers(void);
/* Before either looks for debug information. Unless they are allowed, it empties the variable.
 * A recorded program has its own copy by then, since only it can tell us which files to read. */
void hide_debug_servers(void);

#endif
