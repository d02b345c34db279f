/*
 * Checked-in outputs whose generator is not installed.
 *
 * Plain make does not run a command whose output is newer than its prerequisites, but truedep runs
 * it to learn its inputs. If that fails, its changes to the outputs and the request's
 * `fallback_roots` are rolled back, and the build continues.
 */
#pragma once

#include "step/rescue.h"
#include "trace/trace.h"
#include "undo/undo.h"

struct fallback {
	const struct step_plan *plan;
	const struct output *snapshot;
	struct undo_server undo;
	struct edit_filter edits;
	bool is_active, may_roll_back;
};

bool fallback_start(struct arena *arena, struct fallback *fallback, const struct step_plan *plan,
                    const struct output *snapshot, struct error *error);

/* Commits the run, or rolls it back and sets `state->kept_outputs`. */
bool fallback_finish(const struct fallback *fallback, const struct trace *trace,
                     struct step_state *state, struct error *error);
