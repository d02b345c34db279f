/* Makes the tool start the stale steps that have no depfile. No output is changed or deleted. */
#pragma once

#include "driver/build/ninja_rules.h"
#include "driver/build/pass.h"
#include "step/state.h"

/* Start from the first three fields. */
struct invalidation {
	struct arena *arena;
	const struct build_tree *tree;
	const struct ninja_rules *rules; /* for ninja */
	struct pass_overrides overrides;
	struct buffer log_lines;
};

/* Returns false if there is nothing to do, as when the output is missing. */
bool invalidate_step(struct invalidation *invalidation, struct step_state *state);

/* Makes the tool see `mtime_ns` for the file at `path`, if that is later than its own. */
void invalidate_consumers(struct invalidation *invalidation, const char *path, int64_t mtime_ns);

/* Updates ninja's log. */
bool invalidation_commit(const struct invalidation *invalidation, struct error *error);
