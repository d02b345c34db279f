/*
 * Steps that edit one undeclared file in turn, as a series of patches does.
 *
 * The file is an input of each step, so the last edit would rerun the first step, and every build
 * would apply all the edits again. But a step starts only once its prerequisites are up to date, so
 * its edit cannot make their steps stale.
 */
#pragma once

#include "step/plan.h"

/* Copies the files that the command edited into the state of earlier steps that edited them too. */
bool shared_edits_propagate(const struct step_plan *plan, const struct step_state *state,
                            struct error *error);
