/*
 * Keeps `truedep check` from rerunning a step in every build, as it would if a later step always
 * deleted one of its undeclared outputs, or added to a directory that it lists.
 *
 * A dependency is dropped once it has caused three runs in a row, with no check in between that
 * found the step up to date. Unless it is an undeclared output, those runs must have left the
 * outputs unchanged. Inputs and the listings of source directories are never dropped, since the
 * user may change those before every build.
 */
#pragma once

#include "step/plan.h"

/* After a successful run that a change to `changed_path`, which may be NULL, caused. */
void convergence_update(struct arena *arena, const struct step_plan *plan, const char *changed_path,
                        struct step_state *state);
