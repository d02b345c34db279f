/* Sets the mtimes of a step's outputs, which are all that the build tool knows of them. */
#pragma once

#include "step/plan.h"

/* Returns each output as it is before a run, in the plan's order; hashed only with --restat. */
struct output *outputs_take_snapshot(struct arena *arena, const struct step_plan *plan);

/*
 * Returns the mtime that makes a step up to date: no older than any entry, yet
 * older than any change since the manifest was verified.
 */
int64_t outputs_get_up_to_date_ns(const struct step_state *state);

/* Also refreshes `output->stat`. */
void output_set_mtime(struct output *output, int64_t mtime_ns);

/* After a skip without --restat: makes the outputs as new as every depfile entry. */
void outputs_refresh(struct step_state *state);

/*
 * After a successful run: adds each output to the manifest and sets its mtime. With --restat, one
 * with unchanged bytes keeps the mtime in `snapshot`. Returns a missing output, or NULL.
 */
const char *outputs_finalize(struct arena *arena, const struct step_plan *plan,
                             const struct output *snapshot, struct step_state *state);
