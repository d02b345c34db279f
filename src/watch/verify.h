/* Checks a trace against the opens that inotify reports. */
#pragma once

#include "trace/trace.h"

enum exit_status {
	STATUS_CLEAN,
	STATUS_FINDINGS,
	STATUS_INTERNAL_ERROR
};

/* Prints each file below `roots` that the trace lacks. `roots` and the globs are absolute. */
enum exit_status verify_command(struct arena *arena, const struct trace_request *request,
                                strings roots, strings ignored, struct error *error);
