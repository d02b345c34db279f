#include "driver/build/review.h"

#include "base/log.h"
#include "base/path.h"
#include "driver/build/recipe_log.h"
#include "driver/build/state_edits.h"
#include "graph/role.h"

/* make succeeded, so it was told to ignore that failure. */
static void accept_failure(const struct build_context *context, const char *target)
{
	SCOPED_ARENA(scratch);
	const char *path = state_get_path(&scratch, context->tree.state_directory, target);
	struct step_state state;

	if (state_load(&scratch, path, &state) && state.has_failed) {
		state.unskippable_reason = state.dirty_reason;
		state_save_as_up_to_date(&state, path);
	}
}

/* Returns whether a recipe was skipped although it has lost its last lines. */
static bool detect_shortened_recipe(const struct build_context *context,
                                    const struct recipe_log *log)
{
	SCOPED_ARENA(scratch);
	const char *path = state_get_path(&scratch, context->tree.state_directory, log->target);
	struct step_state state;
	struct error unused;

	if (log->mode != RECIPE_SKIPPED || !state_load(&scratch, path, &state) ||
	    log->lines.count >= state.recipe.count)
		return false;
	state.dirty_reason = "its recipe changed";
	log_message("the recipe of %s was skipped, but has changed; building again", log->target);
	return state_save(&state, path, &unused);
}

/* make deletes an intermediate file, and remakes it only for a consumer that is out of date. */
static void attach_intermediate(const struct build_context *context, const char *target,
                                const struct map *consumers)
{
	SCOPED_ARENA(scratch);
	const char *path = state_get_path(&scratch, context->tree.state_directory, target);
	struct step_state state;
	struct error unused;

	if (file_stat_get(target).mode || !map_get(consumers, target) ||
	    !state_load(&scratch, path, &state) || state.dirty_reason)
		return;
	for (size_t i = 0; i < consumers->count && !file_stat_get(target).mode &&
	                   (target = map_get(consumers, target));
	     i++)
		vector_push(&scratch, &state.parent_targets, (struct parent_target){target});
	state_save(&state, path, &unused);
}

/* Returns whether another pass is needed. */
static bool review_recipes(struct build_context *context, struct built_paths *built,
                           bool has_succeeded)
{
	const recipe_logs logs = recipe_log_collect(context->arena, context->tree.state_directory);

	struct map consumers = {0};
	bool needs_pass = false;

	vector_each (log, &logs)
		if (!log->is_action)
			map_put(context->arena, &consumers, log->first_input, (void *)log->target);
	vector_each (log, &logs) {
		if (log->mode == RECIPE_TRACED)
			attach_intermediate(context, log->target, &consumers);
		for (const char *path = log->target;
		     map_add(context->arena, &built->written, path) &&
		     path_below(path, context->tree.directory);)
			path = path_get_directory(context->arena, path);
		if (!log->is_action)
			coverage_add_output(&context->coverage, log->target);
		else if (!log->old_stat.mode && log->kinds & COMMAND_OTHER &&
		         S_ISREG(file_stat_get(log->target).mode))
			coverage_drop_keys(&context->coverage);
		if (log->has_failed && has_succeeded)
			accept_failure(context, log->target);
		needs_pass |= has_succeeded && detect_shortened_recipe(context, log);
	}
	return needs_pass;
}

/* A sub-make that ran without reaching a stale step no longer has it, and need not run again. */
static void detach_from_parents(const struct stale_step *step, const struct build_pass *pass,
                                const struct map *targets)
{
	SCOPED_ARENA(scratch);
	struct step_state state;
	struct error unused;

	if (state_load(&scratch, step->state_path, &state) && state.started_ns < pass->started_ns &&
	    state.parent_targets.count && map_get(targets, state.parent_targets.items[0].path)) {
		state.parent_targets.count = 0;
		state_save(&state, step->state_path, &unused);
	}
}

/* A user's edit during the build waits for the next one. */
static bool is_race(const struct stale_step *step, const struct build_pass *pass,
                    struct built_paths *built)
{
	if (!step->output || !step->changed_path || *step->changed_path != '/' ||
	    !strcmp(step->changed_path, step->output))
		return false;

	const struct file_stat input = file_stat_get(step->changed_path),
			       output = file_stat_get_target(step->output);

	return input.mode && !S_ISDIR(input.mode) && input.ctime_ns >= pass->started_ns &&
	       output.mode &&
	       (output.ctime_ns >= pass->started_ns ||
	        build_pass_was_examined(pass, output.inode)) &&
	       built_paths_contain(built, step->changed_path, false);
}

struct review review_pass(struct build_context *context, const struct build_pass *pass,
                          const stale_steps *invalidated, int wait_status, bool was_interrupted)
{
	const bool has_succeeded = !wait_status && !was_interrupted;
	struct built_paths built = {context->arena, context->tree.state_directory};
	struct review review = {0};

	if (!pass->has_started_commands || pass->is_dry_run)
		return review;
	review.needs_pass = review_recipes(context, &built, has_succeeded);
	if (!has_succeeded &&
	    !(review.needs_pass =
	              !was_interrupted && failures_release_unrepeatable(&context->extra_runs)))
		return review;
	vector_each (step, invalidated)
		if (has_succeeded && step->has_no_depfile && context->tree.tool == TOOL_MAKE)
			detach_from_parents(step, pass, &built.written);
	review.steps = build_check_steps(context, &built);
	vector_each (step, &review.steps)
		if (!review.needs_pass && !review.race && is_race(step, pass, &built))
			review.race = step;
	return review;
}
