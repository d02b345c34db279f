/* Takes a step's outcome from the state that `truedep build` saved, instead of a rerun. */
#pragma once

#include "audit/collect/worker.h"

/* Returns false unless the step's command, inputs and outputs are still those of that state. */
bool stored_trace_load(const struct audit *audit, const struct step *step, struct outcome *outcome);
