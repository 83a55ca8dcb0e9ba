/* Which functions cost more to trace than they are worth? */
#ifndef ANALYSE_ADVICE_H
#define ANALYSE_ADVICE_H

#include "analyse/totals.h"
#include "table/table.h"

/* In text, the option that skips them. In JSON, the table "worth_skipping". */
void put_skip_advice(output *out, const wispi_trace *trace, const totals *sums);

#endif
