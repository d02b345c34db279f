/*
 * A depfile that names the output of a later step creates a cycle. ninja then refuses every build,
 * so the step cannot repair it. make drops an arbitrary edge, and may never run the later step
 * again.
 */
#pragma once

#include "step/plan.h"

/* Removes such files from the entries. They stay in the manifest, unchecked. */
void cycles_remove_entries(const struct step_plan *plan, bool was_built_before,
                           struct step_state *state);
