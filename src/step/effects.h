/* What a run changed, apart from the bytes of its declared outputs. */
#pragma once

#include "step/plan.h"

/* Whether later steps may depend on this run through the mtime of an unchanged output. */
bool effects_extend_beyond_outputs(const struct step_plan *plan, const struct step_state *state);
