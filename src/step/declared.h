/* The inputs that a step declares, whether or not its command reads them. */
#pragma once

#include "deps/manifest_builder.h"
#include "step/plan.h"

/*
 * After a run: adds --input, the build tool's prerequisites and the command's own depfile to the
 * manifest and the entries. Each is compared by content, unless it is a stamp file: a generated
 * file that the command did not read.
 */
void declared_add_inputs(const struct step_plan *plan, struct manifest_builder *builder,
                         struct step_state *state);
