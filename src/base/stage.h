/* The tool's own spans. Only wisp-traced records them: with WISP_OUT set, the ordinary tool would
 * displace the very trace that it was asked to read. */
#ifndef BASE_STAGE_H
#define BASE_STAGE_H

void begin_stage(const char *name);
void end_stage(void);

#endif
