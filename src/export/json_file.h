/* The Chrome writer, on an export's file. */
#ifndef EXPORT_JSON_FILE_H
#define EXPORT_JSON_FILE_H

#include "chrome/chrome.h"
#include "export/export.h"

/* Begins the writer, sends the timeline to `write`, and ends the writer. */
void write_json_file(const export_request *request, wispi_chrome *chrome, bool for_compass,
                     wispi_tipped_output *write, void *context);

#endif
