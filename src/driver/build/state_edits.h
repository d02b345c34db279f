/* Changes that `truedep build` makes to a state outside a run. */
#pragma once

#include "step/state.h"

/* Makes the state one that never becomes stale, and allows no skip. */
void state_forget_inputs(struct step_state *state);

void state_ignore_variables(struct step_state *state);

/* Clears `dirty_reason`, saves `state` at `path` and creates its stamp. */
bool state_save_as_up_to_date(struct step_state *state, const char *path);
