/*
 * A command such as `mkdir` or `git clone` fails when it is run again. If only truedep asked for
 * that run, and the command failed on a directory or symlink that it had created itself, the step
 * is left to the build tool. A build that works without truedep then works with it.
 */
#pragma once

#include "step/state.h"

/* A step that truedep has invalidated. */
struct extra_run {
	const char *state_path;
	struct file_stat output_stat;
	strings own_paths; /* the directories and symlinks that its last run created */
};

typedef VECTOR(struct extra_run) extra_runs;

/* Call before the pass. Adds nothing unless the step last succeeded.
 */
void failures_add_candidate(struct arena *arena, extra_runs *runs, const struct step_state *state,
                            const char *state_path);

/* Call after a pass that failed. Returns whether any step was left to the tool. */
bool failures_release_unrepeatable(const extra_runs *runs);
