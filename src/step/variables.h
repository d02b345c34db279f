/* Finds the environment variables that a step depends on. */
#pragma once

#include "step/request.h"
#include "step/state.h"

/* Searches each file for `names` only once, however many steps read it. */
struct variable_search {
	struct arena *arena;
	strings names; /* of the variables that have changed */
	struct map names_by_path;
};

/*
 * Returns one of `candidates`, a subset of `search->names`, that the step's policy tracks, or that
 * its command line or a project file that it read has as a whole word. Or NULL.
 */
const char *variables_find_dependency(struct variable_search *search,
                                      const struct step_state *state, const strings *candidates);

/* Sets `is_from_build_file` in each variable that the user gave neither to the tool nor on make's
 * command line. */
void variables_mark_origins(struct arena *arena, const struct step_caller *caller, variables *list);
