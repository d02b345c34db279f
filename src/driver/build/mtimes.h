/*
 * The mtimes of the outputs of a rule that was not written for truedep. They stay as the command
 * set them, unless the tool would then miss a change, or do needless work.
 *
 * make has no restat: an output that is older than a touched prerequisite would be remade in every
 * build. So such an output gets a new mtime, and its old one is saved. A recipe that make starts
 * only for such outputs is skipped, and its target is treated in the same way.
 */
#pragma once

#include "step/plan.h"

enum mtime_policy {
	MTIMES_MAKE,
	MTIMES_RESTAT,
	MTIMES_NO_RESTAT, /* ninja starts the consumers of every step that it starts */
};

/* `old_stats` are those of `plan->outputs` before the step. */
void mtimes_adjust_outputs(const struct step_plan *plan, struct step_state *state,
                           const struct file_stat *old_stats, enum mtime_policy policy);

/* If only the mtimes of `newer_inputs` are newer than `target`, updates that and returns true. */
bool mtimes_skip_consumer(const char *state_directory, const char *target,
                          const strings *newer_inputs);
