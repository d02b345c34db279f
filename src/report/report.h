/* Renders a ranked audit. docs/reports.md describes the formats. */
#pragma once

#include "audit/audit.h"

#include <stdio.h>

/* Prints the open findings by cause, costliest first, and the coverage warnings. */
void report_print_text(struct audit *audit, FILE *stream, bool colour);

/* Each replaces `path` atomically. */
bool report_write_json(struct audit *audit, const char *path, struct error *error);
bool report_write_sarif(struct audit *audit, const char *path, struct error *error);
bool report_write_timeline(struct audit *audit, const char *path, struct error *error);
bool report_write_html(struct audit *audit, const char *path, struct error *error);
