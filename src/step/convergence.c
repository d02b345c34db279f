#include "step/convergence.h"

#include "base/log.h"
#include "base/path.h"

enum {
	MAX_REPEAT_COUNT = 3
};

static bool can_be_dropped(const struct step_plan *plan, const struct dependency *dependency)
{
	if (dependency->kind == DEPENDENCY_LISTING || dependency->kind == DEPENDENCY_METADATA)
		return plan->build_directory && path_below(dependency->path, plan->build_directory);
	return dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT ||
	       dependency->kind == DEPENDENCY_ABSENT;
}

static uint64_t sum_output_digests(const struct manifest *manifest)
{
	uint64_t sum = 0;

	vector_each (output, &manifest->outputs)
		sum += output->digest;
	vector_each (dependency, &manifest->dependencies)
		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)
			sum += dependency->digest;
	return sum;
}

void convergence_update(struct arena *arena, const struct step_plan *plan, const char *changed_path,
                        struct step_state *state)
{
	const struct step_state *last = &plan->last;
	const bool has_same_outputs =
		sum_output_digests(&last->manifest) == sum_output_digests(&state->manifest);

	vector_each (dependency, &state->manifest.dependencies) {
		if (!can_be_dropped(plan, dependency))
			continue;

		bool is_dropped = strings_contain(&last->dropped_paths, dependency->path);

		if (!is_dropped && !dependency->is_unchecked && changed_path && state->has_check &&
		    !strcmp(dependency->path, changed_path) &&
		    (has_same_outputs || dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)) {
			state->repeat_count =
				1 +
				(last->repeated_path && !strcmp(last->repeated_path, changed_path)
			                 ? last->repeat_count
			                 : 0);
			state->repeated_path = changed_path;
			is_dropped = state->repeat_count == MAX_REPEAT_COUNT;
			if (is_dropped)
				log_message(
					"%s changes in every build, so it no longer makes %s stale",
					changed_path, plan->options.outputs.items[0]);
		}
		if (is_dropped) {
			dependency->is_unchecked = true;
			vector_push(arena, &state->dropped_paths, dependency->path);
		}
	}
}
