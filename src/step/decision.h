/* Decides whether a step that the build tool has started must run its command. */
#pragma once

#include "step/plan.h"

enum verdict {
	RUN_CONTINUED,
	RUN_FORCED,
	RUN_NO_STATE,
	RUN_DIRTY,
	RUN_NEW_PREREQUISITE,
	RUN_MISSING_PREREQUISITE,
	RUN_PIPED_INPUT,
	RUN_UNSKIPPABLE,
	RUN_COMMAND_CHANGED,
	RUN_VARIABLE_CHANGED,
	RUN_ALWAYS_MAKE,
	RUN_NESTED,
	RUN_MANIFEST_CHANGED,
	RUN_UNEXPLAINED, /* the build tool knows of a change that truedep does not */
	/* All from here on skip the command. */
	SKIP_TOUCHED,
	SKIP_UNCHANGED, /* it is always checked or a duplicate, or has no stamp */
};

struct decision {
	enum verdict verdict;
	const char *subject; /* the start of the description: a path, a name or a reason; or NULL */
	const char *change;  /* for RUN_MANIFEST_CHANGED: how `subject` has changed */
};

/* For a skip, this also refreshes the cached stats and mtimes in `plan->last`. */
struct decision decide_step(struct arena *arena, struct step_plan *plan);

/* Returns words that can follow "because". */
const char *decision_describe(struct arena *arena, struct decision decision);

/* Whether the step is dirty or invalidated, or one of its entries has a new mtime. */
bool decide_trigger(struct arena *arena, const struct step_plan *plan);

/* Computes `state->dirty_from_ns` after a run. With `was_depfile_lost`, ninja knew no old entries.
 */
int64_t decide_dirty_from_ns(const struct step_state *state, const struct step_state *last,
                             bool was_depfile_lost);
