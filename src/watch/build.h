/* One run of `truedep build`. */
#pragma once

#include "base/buffer.h"
#include "watch/plan.h"

/* Zero-initialize. */
struct build_run {
	int64_t started, ended; /* bounds for the timestamps of its changes */
	int status;             /* as from wait() */
	struct map written;     /* if it was traced: the paths that it changed, and their parents */
	struct arena arena;
};

/*
 * Builds the plan's targets, with `jobs` as -j unless that is NULL. Returns false if the tool could
 * not be started. A termination signal is forwarded, and raised again after the tool exits.
 */
bool build_run_tool(struct build_run *build, const struct plan *plan, const char *jobs,
                    const struct buffer *hidden_changes, bool traced, struct error *error);
