/* The depfile entries of a step. */
#pragma once

#include "deps/manifest_builder.h"
#include "step/plan.h"

/*
 * Fills `state->entries` from `deps`, which `builder` has added to the manifest, and adds
 * truedep.yaml to both. Sets `state->dirty_reason` if a dependency that the depfile covers changed
 * during the run: the build tool would not notice.
 */
void entries_add_traced(const struct step_plan *plan, struct manifest_builder *builder,
                        const struct deps *deps, struct step_state *state);

/* Marks the entries that the check covers, and that would slow the build or keep it dirty. */
void entries_mark_omitted(const struct step_plan *plan, struct step_state *state);

/* Also creates the step's stamp file, unless the step is dirty. DEPFILE_NONE has only that. */
bool entries_write_depfile(struct arena *arena, const struct step_plan *plan,
                           const struct step_state *state, struct error *error);
