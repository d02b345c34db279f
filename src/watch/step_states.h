/* Finds the step states that `truedep run` keeps for a build. */
#pragma once

#include "step/state.h"
#include "watch/plan.h"

struct step_states {
	VECTOR(struct step_state *) list;
	struct map by_output; /* from each path that one of their commands wrote to its state */
};

/*
 * Loads those of the steps that the plan needs. A rule that the graph does not show, as inside a
 * script, counts if it has run since `since_ns`.
 */
struct step_states step_states_find(struct arena *arena, const struct plan *plan, int64_t since_ns);

/* Whether a step has a state, which is more exact than its depfile. */
bool step_states_cover(const struct step_states *states, const struct step *step);
