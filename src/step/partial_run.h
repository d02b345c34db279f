/*
 * Rules that process only make's `$?`, the prerequisites that are newer than the target.
 *
 * A complete run processes all of them. A partial run names fewer files than the last complete one
 * and leaves some unread, so it keeps the earlier inputs too. A changed input that the command line
 * does not name, such as a header, may belong to any of the files. The target then gets an old
 * mtime, which makes `$?` list them all.
 */
#pragma once

#include "step/plan.h"

/*
 * After a run: sets `state->complete_command`, and adds the earlier dependencies if the run was
 * partial. `target_mtime_ns` is from before the run. Returns whether a complete run must follow.
 */
bool partial_run_merge(struct arena *arena, const struct step_plan *plan, int64_t target_mtime_ns,
                       struct step_state *state);

/* For a stale step with a `complete_command`: whether its target must be backdated. */
bool partial_run_misses_changes(struct step_state *state);
