#include "step/effects.h"

#include "base/map.h"

static struct map index_dependencies(struct arena *arena, const struct step_state *state,
                                     enum dependency_kind kind)
{
	struct map result = {0};

	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == kind)
			map_put(arena, &result, dependency->path, dependency);
	return result;
}

static bool have_undeclared_outputs_changed(const struct step_state *last,
                                            const struct step_state *state)
{
	SCOPED_ARENA(scratch);
	const struct map old_outputs =
		index_dependencies(&scratch, last, DEPENDENCY_UNDECLARED_OUTPUT);

	vector_each (output, &state->manifest.dependencies) {
		if (output->kind != DEPENDENCY_UNDECLARED_OUTPUT || S_ISDIR(output->stat.mode))
			continue;

		const struct dependency *old = map_get(&old_outputs, output->path);

		if (!old || !old->digest || old->digest != output->digest)
			return true;
	}
	vector_each (old, &last->manifest.dependencies)
		if (old->kind == DEPENDENCY_UNDECLARED_OUTPUT && !file_stat_get(old->path).mode)
			return true;
	return false;
}

/* A project may rely on a prerequisite reaching later steps through an output, as for `.incbin`. */
static bool have_prerequisites_changed(const struct step_plan *plan, const struct step_state *state)
{
	SCOPED_ARENA(scratch);
	const struct map old_inputs =
		index_dependencies(&scratch, &plan->last, DEPENDENCY_DECLARED);
	const struct map new_inputs = index_dependencies(&scratch, state, DEPENDENCY_DECLARED);

	vector_each (path, &plan->request->prerequisites) {
		const struct dependency *old = map_get(&old_inputs, *path),
					*new = map_get(&new_inputs, *path);

		if (!old || !new || old->digest != new->digest ||
		    (!new->digest && old->stat.mtime_ns != new->stat.mtime_ns))
			return true;
	}
	return false;
}

bool effects_extend_beyond_outputs(const struct step_plan *plan, const struct step_state *state)
{
	return state->dirty_reason || have_prerequisites_changed(plan, state) ||
	       have_undeclared_outputs_changed(&plan->last, state);
}
