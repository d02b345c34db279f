#include "driver/build/rule_run.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/path.h"
#include "depfile/reader.h"
#include "driver/build/configure.h"
#include "driver/build/mtimes.h"
#include "driver/caller.h"
#include "graph/role.h"

/* ninja may delete a depfile once it has read it, and expects it again after a skip. */
static const char *get_depfile_copy_path(const struct rule_run *run)
{
	return arena_printf(run->arena, "%s.d",
	                    state_get_path(run->arena, run->tree->state_directory,
	                                   run->rule->outputs.items[0]));
}

static bool copy_file(const char *from, const char *to)
{
	SCOPED_ARENA(scratch);
	size_t size;
	const char *bytes = file_read(&scratch, from, INT32_MAX, &size);
	struct error unused;

	return bytes && atomic_file_write(to, bytes, size, &unused);
}

static strings read_depfile_inputs(struct arena *arena, void *context)
{
	const struct build_rule *rule = ((const struct rule_run *)context)->rule;
	depfile_rules rules = {0};
	strings paths = {0};

	depfile_read(arena, rule->depfile, &rules);
	vector_each (each, &rules)
		vector_each (name, &each->inputs) {
			const char *path = path_join(arena, rule->directory, *name);

			if (!access(path, F_OK))
				vector_push(arena, &paths, path);
		}
	return paths;
}

static bool was_written(const struct trace *trace, const char *path)
{
	vector_each (access, &trace->accesses)
		if ((*access)->uses & USE_ANY_CHANGE && path_below((*access)->path, path))
			return true;
	return false;
}

void rule_run_complete_state(const struct rule_run *run, struct step_state *state)
{
	const struct build_rule *rule = run->rule;
	const bool is_setup =
		!rule->is_configure && (run->trace->server || role_may_use_network(&state->recipe));

	vector_each (output, &state->manifest.outputs)
		output->was_written = was_written(run->trace, output->path);
	vector_each (dependency, &state->manifest.dependencies) {
		dependency->may_be_missing = map_get(&run->generated_inputs, dependency->path);
		/* What `rm -f` did not find is no input. */
		dependency->is_unchecked |= dependency->kind == DEPENDENCY_ABSENT &&
		                            !dependency->was_deleted && dependency->program &&
		                            !strcmp(dependency->program, "rm");
		/* `patch` cannot be run again on its own result, and a download need not be. */
		dependency->is_unchecked |=
			dependency->modified_by_command ||
			(is_setup && rule_is_outside_project(rule->directory, dependency->path));
	}
	if (rule->depfile && !copy_file(rule->depfile, get_depfile_copy_path(run)))
		state->unskippable_reason = "its depfile could not be saved";
	if (rule->is_unskippable || run->has_untraced_work)
		state->unskippable_reason = "a skip could not reproduce all its effects";
	if (rule->is_configure)
		configure_select_dependencies(run->trace, state);
}

static void adjust_outputs(const struct step_plan *plan, struct step_state *state, void *context)
{
	const struct rule_run *run = context;

	if (!state->was_skipped)
		rule_run_complete_state(run, state);
	else if (run->rule->depfile && access(run->rule->depfile, F_OK))
		copy_file(get_depfile_copy_path(run), run->rule->depfile);
	if (!run->rule->is_configure)
		mtimes_adjust_outputs(plan, state, run->old_stats,
		                      run->tree->tool == TOOL_MAKE ? MTIMES_MAKE
		                      : run->rule->has_restat      ? MTIMES_RESTAT
		                                                   : MTIMES_NO_RESTAT);
}

static bool trace_rule(struct arena *arena, struct trace_request *request, struct trace *trace,
                       void *context, struct error *error)
{
	struct rule_run *run = context;

	request->history = run->history;
	if (!trace_collect_accesses(arena, request, trace, error))
		return false;
	run->trace = trace;
	return true;
}

/* A redirection in a rule is inside its command. */
static bool captures_stdout(void)
{
	return false;
}

struct step_request rule_run_create_request(struct rule_run *run)
{
	const struct build_rule *rule = run->rule;
	const struct build_tree *tree = run->tree;
	const char *own_files[] = {rule->depfile, rule->response_file};
	struct step_request request = {
		.options = {.outputs = rule->outputs,
	                    .build_directory = tree->is_dedicated ? tree->directory : NULL,
	                    .format = DEPFILE_NONE},
		.command = run->command,
		.source_directory = tree->source_directory,
		.state_root = tree->directory,
		.has_check = true,
		.build_started_ns = run->pass_started_ns,
		.never_runs = run->never_runs,
		.rule = rule->rule,
		.continuation = run->continuation,
		.prerequisites = rule->prerequisites,
		.read_reported_inputs = rule->depfile ? read_depfile_inputs : NULL,
		.context = run,
	};

	if (rule->is_configure)
		request.options.ignored =
			configure_get_ignored_globs(run->arena, request.options.build_directory);
	request.rule.is_configure = rule->is_configure;
	for (size_t i = 0; i < COUNT(own_files); i++)
		if (own_files[i])
			vector_push(run->arena, &request.options.ignored,
			            path_to_glob(run->arena, own_files[i]));
	return request;
}

bool rule_run_is_up_to_date_by_mtime(const struct rule_run *run)
{
	vector_each (path, &run->rule->prerequisites) {
		const struct file_stat status = file_stat_get_target(*path);

		if (!status.mode || status.mtime_ns > run->old_stats->mtime_ns)
			return false;
	}
	/* make may not have been able to pass the prerequisites. */
	return run->old_stats->mode && !(run->tree->tool == TOOL_MAKE && run->rule->is_unskippable);
}

/* Whether a program that the step ran is gone, and nothing else in the project has changed. */
static bool is_generator_missing(const struct step_state *last, const char *directory)
{
	bool is_missing = false;

	vector_each (dependency, &last->manifest.dependencies) {
		const struct file_stat current = dependency_get_stat(dependency);
		struct dependency copy = *dependency;

		is_missing |= !current.mode && dependency->is_executed;
		if (current.mode && !dependency->is_unchecked &&
		    !rule_is_outside_project(directory, dependency->path) &&
		    manifest_check_dependency(&last->manifest, &copy, current))
			return false;
	}
	return is_missing;
}

/* Protects the user's files in a run that only truedep asked for. False if it must not run. */
static bool protect_extra_run(const struct rule_run *run, struct step_request *request)
{
	SCOPED_ARENA(scratch);
	const struct build_rule *rule = run->rule;
	const strings *recipe = &rule->rule.recipe;
	const char *state_path =
		state_get_path(&scratch, run->tree->state_directory, rule->outputs.items[0]);
	struct step_state last;

	if (rule->is_configure || run->never_runs || !rule_run_is_up_to_date_by_mtime(run) ||
	    !state_load(&scratch, run->continuation.last_state_path ?: state_path, &last))
		return true;
	/* ninja starts such a step once more, which corrects its log. */
	if (last.is_unrepeatable && run->tree->tool == TOOL_NINJA && last.recipe.count &&
	    !strcmp(last.recipe.items[0], recipe->items[0]))
		return false;
	/* With its stamp, the step was started for a reason of the tool's own. */
	request->rescues_edits = access(state_get_stamp_path(&scratch, state_path), F_OK);
	if (request->rescues_edits && !last.has_failed && last.recipe.count == 1 &&
	    recipe->count == 1 && is_generator_missing(&last, rule->directory))
		vector_push(run->arena, &request->fallback_roots, run->tree->directory);
	return true;
}

bool rule_run_execute(struct rule_run *run, struct error *error)
{
	const struct build_rule *rule = run->rule;
	struct step_request request = rule_run_create_request(run);

	if (!run->old_stats) {
		run->old_stats = arena_array(run->arena, struct file_stat, rule->outputs.count);
		for (size_t i = 0; i < rule->outputs.count; i++)
			run->old_stats[i] = file_stat_get(rule->outputs.items[i]);
	}
	if (rule->depfile && run->old_stats->mode && access(get_depfile_copy_path(run), R_OK))
		request.continuation.subject = "there was no copy of its depfile";
	if (!protect_extra_run(run, &request)) {
		if (rule->depfile)
			copy_file(get_depfile_copy_path(run), rule->depfile);
		return true;
	}
	request.trace = trace_rule;
	request.adjust_outputs = adjust_outputs;
	if (!caller_describe(run->arena, &request, error))
		return false;
	request.caller.captures_stdout = captures_stdout;
	return run_step(run->arena, &request, &run->result, error);
}
