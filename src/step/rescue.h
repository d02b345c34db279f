/*
 * When truedep reruns a step that the plain build would not, the command may replace or delete the
 * user's work, as `rm -rf vendor && git clone` does. A copy of each such file is kept.
 */
#pragma once

#include "step/plan.h"

struct edit_filter {
	const struct step_plan *plan;
	struct map own_files; /* that are still as the step's last run left them */
	int64_t started_ns;
};

/* Call before the command starts. */
struct edit_filter edit_filter_create(struct arena *arena, const struct step_plan *plan);

/* The `needs_rescue` callback of the undo server. */
bool edit_filter_matches(void *filter, const char *path, const struct stat *original);
