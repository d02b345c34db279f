#include "audit/collect/stored_trace.h"

#include "base/path.h"
#include "step/state.h"

static bool has_recipe(const struct step_state *state, const strings *recipe)
{
	for (size_t i = 0; i < recipe->count; i++)
		if (recipe->count != state->recipe.count ||
		    strcmp(recipe->items[i], state->recipe.items[i]) != 0)
			return false;
	return recipe->count;
}

/* A step that cannot be skipped may have been traced only in part. */
static bool is_valid(struct arena *arena, struct step_state *state, const struct build_rule *rule)
{
	return state->has_no_depfile && !state->dirty_reason && !state->unskippable_reason &&
	       has_recipe(state, &rule->rule.recipe) &&
	       !manifest_find_changes(arena, &state->manifest, 1).count;
}

/* Returns the list of `outcome` that `dependency` belongs in, or NULL. */
static files *select_list(struct outcome *outcome, const struct dependency *dependency)
{
	if (dependency->modified_by_command || dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)
		return S_ISDIR(dependency->stat.mode) ? NULL : &outcome->undeclared_outputs;
	/* Only a dependency that truedep added itself has no program. */
	if (!dependency->program)
		return NULL;
	if (dependency->kind == DEPENDENCY_CONTENT || dependency->kind == DEPENDENCY_SYMLINK)
		return &outcome->read;
	return dependency->kind == DEPENDENCY_METADATA ? &outcome->probed : NULL;
}

static bool is_inside_output(const struct step_state *state, const char *path)
{
	vector_each (output, &state->manifest.outputs)
		if (path_below(path, output->path))
			return true;
	return false;
}

bool stored_trace_load(const struct audit *audit, const struct step *step, struct outcome *outcome)
{
	SCOPED_ARENA(scratch);
	const char *directory = path_join(&scratch, audit->directory, STATE_DIRECTORY_NAME);
	struct step_state state;
	struct build_rule rule;

	if (!state_load(&scratch, state_get_path(&scratch, directory, step_get_file(step)->path),
	                &state) ||
	    !rule_from_step(&scratch, &audit->build, audit->graph, step, true, &rule) ||
	    !is_valid(&scratch, &state, &rule))
		return false;
	*outcome = (struct outcome){.seconds = (double)state.duration_ns / 1e9,
	                            .peak_kib = state.peak_kib,
	                            .is_stored = true};
	vector_each (dependency, &state.manifest.dependencies) {
		files *list = is_inside_output(&state, dependency->path)
		                      ? NULL
		                      : select_list(outcome, dependency);

		if (list)
			vector_push(audit->arena, list,
			            graph_get_resolved_file(audit->graph, dependency->path));
	}
	vector_each (output, &state.manifest.outputs)
		if (!output->was_written)
			vector_push(audit->arena, &outcome->untouched,
			            graph_get_resolved_file(audit->graph, output->path));
	return true;
}
