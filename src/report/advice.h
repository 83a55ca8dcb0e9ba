/* Which functions cost more to trace than they are worth? */
#ifndef REPORT_ADVICE_H
#define REPORT_ADVICE_H

#include "model/spans/totals.h"
#include "table/table.h"

/* In text, the option that skips them. In JSON, the table "worth_skipping". */
void put_skip_advice(output *out, const wispi_trace *trace, const totals *sums);

#endif
