/*
 * The probe runs no recipe, but make still expands them. `$(file >$@,...)` or `$(shell rm $@)` can
 * then corrupt an output, so the guard traces make and rolls such writes back.
 */
#pragma once

#include "base/subprocess.h"
#include "graph/graph.h"
#include "undo/undo.h"

struct make_guard {
	struct graph *graph;
	struct undo_server undo;
	strings changed_paths;
};

bool make_guard_start(struct make_guard *guard, struct graph *graph, struct error *error);

/* Like subprocess_run(). On a terminating signal, rolls back and re-raises it. */
int make_guard_run(struct make_guard *guard, const struct subprocess *process);

/*
 * Restores the outputs that make changed; the graph must be resolved. Other changed files are kept,
 * because a recipe may read them, and get `is_expansion`.
 */
bool make_guard_finish(struct make_guard *guard, struct error *error);
