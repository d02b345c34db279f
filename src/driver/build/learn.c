#include "driver/build/learn.h"

#include "base/path.h"
#include "deps/content.h"
#include "driver/build/state_edits.h"

/* `run` is first, so that both serve as the request's context. */
struct learner {
	struct rule_run run;
	const struct rerunner *rerunner;
	const char *dirty_reason;
	struct file_stat old_stat; /* of the first output, before the rerun */
};

const char *learn_get_previous_state_path(struct arena *arena, const char *state_path)
{
	return arena_printf(arena, "%s.previous", state_path);
}

bool learn_is_needed(const struct build_tree *tree, const struct build_rule *rule)
{
	SCOPED_ARENA(scratch);
	const char *output = rule->outputs.count ? rule->outputs.items[0] : "";

	return access(state_get_path(&scratch, tree->state_directory, output), F_OK) &&
	       (rule->is_likely_action ? S_ISREG(file_stat_get(output).mode)
	                               : file_stat_get(output).mode);
}

/* Returns whether the rerun had left other bytes in an output. */
static bool refresh_outputs(struct manifest *manifest, bool may_be_edited)
{
	bool has_differences = false;

	vector_each (output, &manifest->outputs) {
		const uint64_t rerun_digest = output->digest;

		output->stat = file_stat_get(output->path);
		output->digest = content_hash(output->path, &output->stat);
		output->is_foreign = may_be_edited && output->digest != rerun_digest;
		has_differences |= output->digest != rerun_digest;
	}
	return has_differences;
}

/* Describes the files that the rerun changed as they are after the rollback. Returns as above. */
static bool refresh_dependencies(struct manifest *manifest, bool may_be_edited)
{
	bool has_differences = false;
	size_t kept_count = 0;

	vector_each (dependency, &manifest->dependencies) {
		const struct file_stat current = dependency_get_stat(dependency);
		const uint64_t rerun_digest = dependency->digest;

		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT ||
		    dependency->kind == DEPENDENCY_LISTING || dependency->modified_by_command) {
			dependency->stat = current;
			dependency->digest = dependency_hash(dependency, &manifest->filter);
			dependency->changed_during_run = false;
			/* Without a digest, it does not pass for the step's own work; see
			 * step/rescue.h. */
			if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT &&
			    dependency->digest != rerun_digest) {
				has_differences = true;
				dependency->digest = may_be_edited ? 0 : dependency->digest;
			}
		}
		if (!current.mode == (dependency->kind == DEPENDENCY_ABSENT))
			manifest->dependencies.items[kept_count++] = *dependency;
	}
	manifest->dependencies.count = kept_count;
	return has_differences;
}

static bool is_input(const struct dependency *dependency)
{
	return dependency->kind != DEPENDENCY_DIRECTORY &&
	       dependency->kind != DEPENDENCY_UNDECLARED_OUTPUT && !dependency->is_unchecked &&
	       !dependency->may_be_rewritten;
}

static const char *find_newer_input(const struct learner *learner, const struct manifest *manifest)
{
	vector_each (input, &manifest->dependencies)
		if (is_input(input) && input->kind != DEPENDENCY_LISTING &&
		    input->stat.mtime_ns > learner->old_stat.mtime_ns)
			return input->path;
	return NULL;
}

static const char *find_changed_input(const struct manifest *manifest)
{
	vector_each (old, &manifest->dependencies) {
		struct dependency copy = *old;

		if (old->kind != DEPENDENCY_UNDECLARED_OUTPUT && !old->is_unchecked &&
		    manifest_check_dependency(manifest, &copy, dependency_get_stat(old)))
			return old->path;
	}
	return NULL;
}

/* Returns an input that may have been replaced or deleted after the output was written. */
static const char *find_hidden_change(const struct learner *learner, const struct step_plan *plan,
                                      const struct manifest *manifest)
{
	SCOPED_ARENA(scratch);

	if (plan->last.command)
		return find_changed_input(&plan->last.manifest);
	vector_each (input, &manifest->dependencies) {
		const char *path = input->kind == DEPENDENCY_ABSENT
		                           ? path_get_directory(&scratch, input->path)
		                           : input->path;

		/* The build adds to an output's directory, and a rollback changes ctimes. */
		if (!is_input(input) || rule_is_outside_project(plan->working_directory, path) ||
		    path_below(plan->outputs.items[0], path))
			continue;

		const int64_t ctime_ns = file_stat_get(path).ctime_ns;

		if (ctime_ns > learner->old_stat.ctime_ns &&
		    ctime_ns < learner->run.tree->started_ns)
			return input->path;
	}
	return NULL;
}

static uint64_t sum_output_digests(const struct step_plan *plan)
{
	uint64_t sum = 0;

	vector_each (path, &plan->outputs) {
		const struct file_stat status = file_stat_get(*path);

		sum += content_hash(*path, &status);
	}
	return sum;
}

/* Whether a second rerun gives outputs with the same `digest_sum` as the first. */
static bool is_deterministic(const struct learner *learner, const struct step_plan *plan,
                             uint64_t digest_sum)
{
	const struct rerunner *rerunner = learner->rerunner;
	struct trace trace = {0};
	struct error unused;
	const bool is_same = rerunner->run(&trace, rerunner->context, &unused) && !trace.status &&
	                     sum_output_digests(plan) == digest_sum;

	rerunner->roll_back(rerunner->context);
	return is_same;
}

static bool has_change_during_run(const struct manifest *manifest)
{
	vector_each (dependency, &manifest->dependencies)
		if (dependency->changed_during_run)
			return true;
	return false;
}

static void compare_with_rerun(const struct step_plan *plan, struct step_state *state,
                               void *context)
{
	const struct learner *learner = context;
	const struct rule_run *run = &learner->run;
	struct manifest *manifest = &state->manifest;
	const uint64_t digest_sum = sum_output_digests(plan);

	rule_run_complete_state(run, state);
	learner->rerunner->roll_back(learner->rerunner->context);

	/* An output with prerequisites counts as edited only if no input has changed. */
	const bool may_be_edited =
		!run->rule->prerequisites.count ||
		(plan->last.command && !find_changed_input(&plan->last.manifest));
	/* What a configure step writes is not in its manifest, so it may always differ. */
	const bool is_configure = run->rule->is_configure,
		   outputs_differ = refresh_outputs(manifest, may_be_edited);
	const bool differs =
		refresh_dependencies(manifest, may_be_edited) || outputs_differ || is_configure;
	const char *input = differs ? find_newer_input(learner, manifest) : NULL;

	if (!input && (outputs_differ || is_configure) &&
	    (input = find_hidden_change(learner, plan, manifest)) && !is_configure) {
		input = is_deterministic(learner, plan, digest_sum) ? input : NULL;
	}
	if (input)
		state->dirty_reason =
			arena_printf(run->arena, "%s changed after it was built", input);
	else if (!run->trace->incomplete && !has_change_during_run(manifest))
		state->dirty_reason = NULL;
}

static bool trace_rerun(struct arena *arena, struct trace_request *unused, struct trace *trace,
                        void *context, struct error *error)
{
	struct learner *learner = context;

	(void)arena, (void)unused;
	learner->run.trace = trace;
	if (!learner->rerunner)
		return true;
	return learner->rerunner->run(trace, learner->rerunner->context, error) && !trace->status;
}

static void forget_dependencies(const struct step_plan *plan, struct step_state *state,
                                void *context)
{
	(void)plan;
	state_forget_inputs(state);
	state->dirty_reason = ((const struct learner *)context)->dirty_reason;
	state->reason = "it was built without truedep";
}

static bool find_no_build_file(struct arena *arena, struct build_file *file)
{
	(void)arena, (void)file;
	return false;
}

static bool save_state(struct learner *learner, struct error *error)
{
	SCOPED_ARENA(arena);
	struct rule_run *run = &learner->run;

	run->arena = &arena;
	run->command = run->rule->rule.recipe;
	run->continuation.subject = "truedep had to learn its inputs";
	run->continuation.last_state_path = learn_get_previous_state_path(
		&arena,
		state_get_path(&arena, run->tree->state_directory, run->rule->outputs.items[0]));
	learner->old_stat = file_stat_get(run->rule->outputs.items[0]);

	struct step_request request = rule_run_create_request(run);

	request.caller = (struct step_caller){
		.environment = learner->rerunner && learner->rerunner->environment
	                               ? learner->rerunner->environment
	                               : environ,
		.working_directory = run->rule->directory,
		.find_build_file = find_no_build_file,
	};
	request.trace = trace_rerun;
	request.adjust_outputs = learner->rerunner ? compare_with_rerun : forget_dependencies;
	const bool is_saved = run_step(&arena, &request, &run->result, error);

	unlink(run->continuation.last_state_path);
	return is_saved;
}

bool learn_from_rerun(const struct build_tree *tree, const struct build_rule *rule,
                      const struct rerunner *rerunner, struct error *error)
{
	return save_state(&(struct learner){{.tree = tree, .rule = rule}, rerunner}, error);
}

bool learn_nothing(const struct build_tree *tree, const struct build_rule *rule,
                   const char *dirty_reason, struct error *error)
{
	return save_state(
		&(struct learner){{.tree = tree, .rule = rule}, .dirty_reason = dirty_reason},
		error);
}
