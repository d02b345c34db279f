#include "driver/build/prepare.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "driver/build/learn.h"
#include "step/check.h"

#include <stdio.h>

stale_steps build_check_steps(struct build_context *context, struct built_paths *built)
{
	const struct check_request request = {.state_directory = context->tree.state_directory,
	                                      .is_dry_run = context->tree.is_dry_run,
	                                      .environment = context->environment,
	                                      .built_paths = built,
	                                      .state_files = &context->state_files};
	stale_steps stale;
	struct error error;

	if (!check_build(context->arena, &request, &stale, &error))
		build_set_warning(context, error.message);
	return stale;
}

/* A state cannot describe a run that truedep did not see, or a command that ninja no longer has. */
static bool is_obsolete(const struct build_context *context, const struct stale_step *step)
{
	SCOPED_ARENA(scratch);
	const struct file_stat output = file_stat_get(step->output);
	struct step_state state;
	struct build_rule rule;

	return state_load(&scratch, step->state_path, &state) &&
	       (check_was_rewritten(&state, &output) ||
	        (context->rules.data && state.recipe.count &&
	         !ninja_rules_find(&scratch, &context->rules, state.recipe.items[0], &rule)));
}

static void drop_unusable_states(struct build_context *context, const stale_steps *stale)
{
	vector_each (step, stale) {
		if (step->output && !access(step->state_path, F_OK) &&
		    !(step->has_no_depfile && is_obsolete(context, step)))
			continue;
		if (!step->output)
			build_set_warning(context, arena_printf(context->arena,
			                                        "%s was damaged or of another "
			                                        "version, and is being replaced",
			                                        step->state_path));
		log_debug("%s: dropping its state: %s", step->output ?: step->state_path,
		          step->reason);
		if (!step->output ||
		    rename(step->state_path,
		           learn_get_previous_state_path(context->arena, step->state_path)))
			unlink(step->state_path);
		map_put(context->arena, &context->state_files, step->state_path, NULL);
		coverage_drop_keys(&context->coverage);
	}
}

static void learn(struct build_context *context, const struct build_rule *configure_rule,
                  int64_t known_until_ns)
{
	const struct learn_request request = {&context->tree, &context->build,
	                                      configure_rule, context->command.graph_arguments,
	                                      known_until_ns, &context->coverage};
	struct error error;

	if (!context->request->learn(&request, &error) && !context->learn_warning)
		context->learn_warning = arena_strdup(context->arena, error.message);
}

/* Returns NULL if no step can lack a state. ninja's steps are known without asking it. */
static struct coverage_key *get_coverage_key(struct build_context *context)
{
	strings words = {0};

	for (size_t i = 0; i < context->rules.count; i++) {
		const struct build_rule rule = ninja_rules_get(context->arena, &context->rules, i);

		if (!rule.is_configure && rule.outputs.count &&
		    !map_get(&context->state_files,
		             state_get_path(context->arena, context->tree.state_directory,
		                            rule.outputs.items[0])) &&
		    learn_is_needed(&context->tree, &rule))
			vector_push(context->arena, &words, rule.outputs.items[0]);
	}
	if (!words.count && context->tree.tool == TOOL_NINJA)
		return NULL;
	vector_push(context->arena, &words, context->tree.traces_all ? "all" : "");
	vector_each (word, &context->command.graph_arguments)
		vector_push(context->arena, &words, *word);
	return coverage_get_key(&context->coverage, &words);
}

static bool learn_steps(struct build_context *context)
{
	struct coverage_key *key = get_coverage_key(context);

	if (!key || key->is_current)
		return false;
	learn(context, NULL, key->known_until_ns);
	if ((key = get_coverage_key(context)))
		key->is_current = context->coverage.has_changed = true;
	return true;
}

static bool find_configure_rule(struct build_context *context, struct build_rule *rule)
{
	if (context->tree.tool == TOOL_MAKE)
		return context->build.configure_command &&
		       rule_for_cmake_makefiles(context->arena, context->tree.directory, rule);
	for (size_t i = 0; i < context->rules.count; i++)
		if ((*rule = ninja_rules_get(context->arena, &context->rules, i)).is_configure)
			return true;
	return false;
}

static bool learn_configure_step(struct build_context *context)
{
	struct build_rule rule;

	if (!find_configure_rule(context, &rule) || !learn_is_needed(&context->tree, &rule))
		return false;
	learn(context, &rule, 0);
	return true;
}

/* `sudo make install` reruns no generator as root. */
static bool can_learn(const struct build_context *context)
{
	return !context->tree.is_dry_run && file_is_own(context->tree.state_directory);
}

stale_steps prepare_check_and_learn(struct build_context *context)
{
	const stale_steps stale = build_check_steps(context, NULL);

	if (!can_learn(context))
		return stale;
	drop_unusable_states(context, &stale);

	bool has_learned = learn_configure_step(context);

	has_learned |= learn_steps(context);
	return has_learned ? build_check_steps(context, NULL) : stale;
}

struct pass_overrides prepare_invalidate(struct build_context *context, const stale_steps *stale)
{
	const struct build_tree *tree = &context->tree;
	struct invalidation invalidation = {context->arena, tree, &context->rules};

	struct error error;

	context->extra_runs = (extra_runs){0};
	vector_each (step, stale) {
		SCOPED_ARENA(scratch);
		struct step_state state;

		if (!step->has_no_depfile || !state_load(&scratch, step->state_path, &state))
			continue;
		if (invalidate_step(&invalidation, &state))
			failures_add_candidate(context->arena, &context->extra_runs, &state,
			                       step->state_path);
		else if (!tree->is_dry_run && !file_stat_get(step->output).mode)
			unlink(step->state_path);
	}
	vector_each (file, &context->request->assumed_mtimes)
		invalidate_consumers(&invalidation, file->path, file->mtime_ns);
	if (!invalidation_commit(&invalidation, &error))
		build_set_warning(context, error.message);
	return invalidation.overrides;
}
