#include "driver/cmake_outputs.h"

#include "step/effects.h"
#include "step/outputs.h"

static struct file_stat *stat_all(struct arena *arena, const strings *paths)
{
	struct file_stat *stats = arena_array(arena, struct file_stat, paths->count);

	for (size_t i = 0; i < paths->count; i++)
		stats[i] = file_stat_get(paths->items[i]);
	return stats;
}

struct cmake_snapshot cmake_take_snapshot(struct arena *arena, const struct cmake_rule *rule)
{
	return (struct cmake_snapshot){
		.rule = rule,
		.outputs = stat_all(arena, &rule->outputs),
		.byproducts = stat_all(arena, &rule->byproducts),
		.was_triggered =
			rule->trigger && cmake_get_mtime_ns(rule->trigger) >
						 cmake_get_mtime_ns(rule->outputs.items[0]),
	};
}

static bool has_new_mtime(const strings *paths, const struct file_stat *old_stats)
{
	for (size_t i = 0; i < paths->count; i++)
		if (file_stat_get(paths->items[i]).mtime_ns != old_stats[i].mtime_ns)
			return true;
	return false;
}

/* Whether make will be up to date, and correct, if the first output keeps its mtime. */
static bool can_make_keep_old_mtime(const struct cmake_snapshot *snapshot, bool is_duplicate)
{
	const struct cmake_rule *rule = snapshot->rule;
	const int64_t first_output_ns = cmake_get_mtime_ns(rule->outputs.items[0]);

	/* CMake's rules show make that any other output is new only through the first. */
	if (has_new_mtime(&rule->outputs, snapshot->outputs))
		return false;
	vector_each (dependency, &rule->dependencies) {
		if (dependency->is_direct && !dependency->mtime_ns)
			return true;
		if (dependency->is_direct && dependency->mtime_ns > first_output_ns)
			return false;
	}
	return (snapshot->was_triggered || is_duplicate) && !rule->has_implicit_depends;
}

void cmake_adjust_outputs(const struct step_plan *plan, struct step_state *state, void *context)
{
	const struct cmake_snapshot *snapshot = context;
	const struct cmake_rule *rule = snapshot->rule;
	const int64_t mtime_ns = outputs_get_up_to_date_ns(state);
	struct output *first = manifest_find_output(&state->manifest, plan->outputs.items[0]);
	const bool has_other_effects =
		!state->was_skipped && (has_new_mtime(&rule->byproducts, snapshot->byproducts) ||
	                                effects_extend_beyond_outputs(plan, state));

	for (size_t i = 0; i < rule->outputs.count && !state->was_skipped; i++) {
		struct output *output =
			manifest_find_output(&state->manifest, plan->outputs.items[i]);
		const struct file_stat *old = &snapshot->outputs[i];

		/* An empty output is a stamp file. */
		if (output && !(output->has_own_mtime && output->stat.mtime_ns != old->mtime_ns) &&
		    output->stat.ctime_ns != old->ctime_ns &&
		    (has_other_effects || !output->stat.size ||
		     output->stat.mtime_ns != old->mtime_ns))
			output_set_mtime(output, mtime_ns);
	}
	if (rule->trigger && first &&
	    (state->was_skipped || !first->has_own_mtime ||
	     first->stat.mtime_ns == snapshot->outputs->mtime_ns) &&
	    !can_make_keep_old_mtime(snapshot, plan->is_duplicate))
		output_set_mtime(first, mtime_ns);
}
