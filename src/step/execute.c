#include "step/execute.h"

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/environment.h"
#include "deps/listing.h"
#include "graph/index.h"
#include "graph/shell.h"
#include "step/check.h"
#include "step/convergence.h"
#include "step/cycles.h"
#include "step/declared.h"
#include "step/entries.h"
#include "step/fallback.h"
#include "step/outputs.h"
#include "step/partial_run.h"
#include "step/programs.h"
#include "step/shared_edits.h"

#include <sys/wait.h>

struct execution {
	struct arena *arena;
	const struct step_plan *plan;
	struct decision decision;
	const struct output *snapshot; /* the outputs before the run */
	struct step_state state;
	struct manifest_builder builder;
	struct fallback fallback;
	struct trace trace;
};

/* A hand-written manifest can run the check, which creates its baseline before any step starts. */
static bool detect_check(struct arena *arena, const struct step_plan *plan)
{
	struct build_file file;
	struct ninja_index index;

	if (plan->options.format != DEPFILE_NINJA)
		return plan->options.format == DEPFILE_MAKE || plan->request->has_check;
	return path_exists_in(arena, plan->state_directory, CHECK_BASELINE_NAME) &&
	       plan->request->caller.find_build_file(arena, &file) &&
	       !strcmp(file.directory, plan->path_style.build_tree) &&
	       ninja_index_open(arena,
	                        &(struct ninja_index_source){file.directory, file.name,
	                                                     plan->state_directory},
	                        &index) &&
	       index.has_check;
}

static const char *format_command(struct arena *arena, const struct step_request *request)
{
	struct buffer command = {.arena = arena};

	vector_each (line, &request->rule.recipe)
		buffer_printf(&command, "%s%s", command.length ? " && " : "", *line);
	return command.data ?: shell_join_words(arena, &request->command);
}

static struct step_state create_state(struct arena *arena, const struct step_plan *plan,
                                      const char *reason)
{
	const struct step_rule *rule = &plan->request->rule;
	const uint64_t salt = environment_create_salt();
	return (struct step_state){
		.command_hash = plan->command_hash,
		.salt = salt,
		.has_check = detect_check(arena, plan),
		.state_directory = plan->state_directory,
		.policy = plan->policy,
		.variables = environment_hash(arena, plan->request->caller.environment,
	                                      &plan->policy, salt),
		.command = format_command(arena, plan->request),
		.has_no_depfile = plan->options.format == DEPFILE_NONE,
		.target_name = rule->target_name,
		.is_configure = rule->is_configure,
		.recipe = rule->recipe,
		.parent_targets = rule->parent_targets,
		.working_directory = plan->working_directory,
		.reason = reason,
		.unskippable_reason =
			plan->request->caller.inherited.has_piped_input
				? decision_describe(arena, (struct decision){RUN_PIPED_INPUT})
				: NULL,
		.manifest.filter = plan->filter,
	};
}

static bool trace_with_stdout_file(struct execution *run, struct trace_request *request,
                                   struct error *error)
{
	const char *path = run->plan->options.stdout_path;
	const mode_t old_mode = (mode_t)file_stat_get_target(path).mode;
	struct atomic_file file;

	if (old_mode && !S_ISREG(old_mode))
		return error_set(error, "--stdout would replace %s, which is not a regular file",
		                 path);
	if (!atomic_file_open(run->arena, &file, path, error))
		return false;
	/* `>` keeps the permissions too. */
	if (old_mode)
		fchmod(file.fd, old_mode & ACCESSPERMS);
	request->streams[STDOUT_FILENO] = file.fd;

	const bool is_traced = trace_command(run->arena, request, &run->trace, error);

	if (is_traced && !run->trace.status)
		return atomic_file_commit(&file, error);
	atomic_file_discard(&file);
	return is_traced;
}

static bool trace_step(struct execution *run, struct error *error)
{
	const struct step_plan *plan = run->plan;
	const struct step_caller *caller = &plan->request->caller;
	struct trace_request request = {
		.argv = (char *const *)plan->request->command.items,
		.environment = environment_restrict(run->arena, caller->environment, &plan->policy),
		.shim_only = plan->options.shim_only || plan->last.needs_privileges ||
	                     programs_need_privileges(plan->request),
		.change_listener = run->fallback.is_active ? &run->fallback.undo.listener : NULL,
		.inherited = &caller->inherited,
		.is_stdout_captured = caller->captures_stdout,
		.on_use = manifest_builder_prefetch,
		.context = &run->builder,
	};

	if (plan->request->trace)
		return plan->request->trace(run->arena, &request, &run->trace,
		                            plan->request->context, error);
	if (plan->options.stdout_path)
		return trace_with_stdout_file(run, &request, error);

	const off_t old_offset = lseek(STDOUT_FILENO, 0, SEEK_CUR);
	const bool is_traced = trace_collect_accesses(run->arena, &request, &run->trace, error);

	/* A pipe has no offset, so it may always have received data. */
	if ((old_offset < 0 || old_offset != lseek(STDOUT_FILENO, 0, SEEK_CUR)) &&
	    caller->captures_stdout())
		run->state.unskippable_reason = "the shell redirected its output; use --stdout";
	return is_traced;
}

/* The check compares these names, to tell the outputs of other steps from new inputs. */
static void record_listed_paths(struct execution *run)
{
	vector_each (listing, &run->state.manifest.dependencies) {
		if (listing->kind != DEPENDENCY_LISTING || listing->is_unchecked ||
		    !path_below(listing->path, run->plan->path_style.build_tree))
			continue;

		const strings names = file_list_directory(run->arena, listing->path);

		vector_each (name, &names)
			vector_push(run->arena, &run->state.listed_paths,
			            path_join(run->arena, listing->path, *name));
		listing->changed_during_run |=
			listing_hash(listing->path, &run->plan->filter) != listing->digest;
	}
}

static void record_dependencies(struct execution *run)
{
	SCOPED_ARENA(scratch);
	struct step_state *state = &run->state;
	struct deps deps;

	deps_classify(&scratch, &run->trace, &run->plan->filter, &deps);
	manifest_builder_add_accesses(&run->builder, &deps);
	entries_add_traced(run->plan, &run->builder, &deps, state);
	declared_add_inputs(run->plan, &run->builder, state);
	if (state->has_check)
		record_listed_paths(run);

	const char *moved_directory =
		manifest_builder_find_moved_directory(&run->builder, &deps.inputs);

	if (moved_directory && !state->dirty_reason)
		state->dirty_reason =
			arena_printf(run->arena, "%s was moved while it ran", moved_directory);
	if (deps.pipe || run->trace.server)
		state->unskippable_reason =
			arena_printf(run->arena, "it talked to %s", deps.pipe ?: run->trace.server);
	cycles_remove_entries(run->plan, run->plan->last.command || run->snapshot->stat.mode,
	                      state);
}

/* Returns why the command's result cannot be trusted, or NULL. */
static const char *describe_failure(const struct execution *run)
{
	const struct trace *trace = &run->trace;

	/* When a recipe's shell is killed, make deletes the target under the running command. */
	if (WIFSIGNALED(trace->status) || trace->interruption || trace->orphaned)
		return "its last run was interrupted";
	if (trace->status)
		return arena_printf(run->arena, "its last run failed with status %d",
		                    WEXITSTATUS(trace->status));
	/* A ninja that `make -n` started really runs the step, but a make inside that does nothing.
	 */
	if (environment_has_make_option(run->plan->request->caller.environment,
	                                MAKE_DRY_RUN_OPTIONS))
		return "it last ran under make -n, -q or -t";
	return NULL;
}

static void report_incomplete_trace(struct execution *run)
{
	const char *cause = run->trace.incomplete, *output = run->plan->options.outputs.items[0];

	run->state.dirty_reason = arena_printf(run->arena, "its trace was incomplete: %s", cause);
	if (!run->state.needs_privileges)
		log_message("the trace is incomplete, so the next build will make %s again: %s",
		            output, cause);
	else if (!run->plan->last.needs_privileges)
		log_message("the command runs a set-id program and cannot be fully traced, so "
		            "every build will make %s again: %s",
		            output, cause);
}

static bool finish_successful_run(struct execution *run, struct error *error)
{
	const struct step_plan *plan = run->plan;
	const char *missing_name = outputs_finalize(run->arena, plan, run->snapshot, &run->state);

	if (run->trace.incomplete)
		report_incomplete_trace(run);
	if (missing_name)
		run->state.dirty_reason =
			arena_printf(run->arena, "its last run did not make %s", missing_name);
	/* In a rule that was not written for truedep, that makes a command run in every build. */
	if (missing_name && plan->options.format != DEPFILE_CMAKE &&
	    plan->options.format != DEPFILE_NONE)
		log_message("the command did not make its declared output %s", missing_name);
	convergence_update(run->arena, plan, run->decision.change ? run->decision.subject : NULL,
	                   &run->state);
	if (plan->request->adjust_outputs)
		plan->request->adjust_outputs(plan, &run->state, plan->request->context);
	return shared_edits_propagate(plan, &run->state, error);
}

static const char *find_last_path(const struct trace *trace)
{
	for (size_t i = trace->accesses.count; i--;)
		if (!path_filter_excludes(&(struct path_filter){0}, trace->accesses.items[i]->path))
			return trace->accesses.items[i]->path;
	return NULL;
}

static bool finish_run(struct execution *run, int64_t old_target_mtime_ns,
                       struct step_result *result, struct error *error)
{
	const struct step_plan *plan = run->plan;
	const struct trace *trace = &run->trace;
	struct step_state *state = &run->state;

	state->dirty_reason = describe_failure(run) ?: state->dirty_reason;
	/* The shim alone does not see what a static program executes. */
	state->needs_privileges = trace->needs_privileges || (plan->last.needs_privileges &&
	                                                      (trace->incomplete || trace->status));
	if (!fallback_finish(&run->fallback, trace, state, error))
		return false;
	result->continuation.start = run->builder.start;
	if (state->kept_outputs)
		return true;
	result->wait_status = trace->status;
	result->start_errno = trace->start_errno;
	state->has_failed = WIFEXITED(trace->status) && trace->status && !trace->interruption;
	state->failed_path = state->has_failed ? find_last_path(trace) : NULL;
	state->duration_ns = (int64_t)(trace->seconds * 1e9);
	state->peak_kib = trace->peak_kib;

	const bool needs_complete_run =
		partial_run_merge(run->arena, plan, old_target_mtime_ns, state) &&
		!state->has_no_depfile;

	if (!trace->status && !finish_successful_run(run, error))
		return false;
	if (trace->needs_privileges && WIFSIGNALED(trace->status) && trace->incomplete)
		log_message("the command did not finish: %s", trace->incomplete);
	if (needs_complete_run && !trace->status)
		log_message(
			"%s may have been made from only some of its prerequisites; run make again",
			plan->options.outputs.items[0]);
	if (needs_complete_run)
		file_backdate(plan->outputs.items[0], FILE_INVALIDATED_MTIME_NS);
	return true;
}

bool execute_step(struct arena *arena, const struct step_plan *plan,
                  struct filesystem_time decided_at, struct decision decision,
                  struct step_result *result, struct error *error)
{
	const char *target = plan->outputs.items[0];
	const struct step_state running = {.dirty_reason = "it is running",
	                                   .complete_command = plan->last.complete_command};
	const int64_t old_target_mtime_ns = file_stat_get(target).mtime_ns;
	/* `cmake --fresh` deletes it, and ninja discards it if a linked output has become newer. */
	const bool was_depfile_lost =
		(plan->options.format == DEPFILE_CMAKE && access(plan->options.depfile, F_OK)) ||
		(plan->last.fixed_mtime_ns &&
	         file_stat_get_target(target).mtime_ns > plan->last.fixed_mtime_ns);
	struct execution run = {
		.arena = arena,
		.plan = plan,
		.snapshot = outputs_take_snapshot(arena, plan),
		.decision = decision,
		.state = create_state(arena, plan, decision_describe(arena, decision))};
	struct step_state *state = &run.state;

	log_debug("%s: running: %s", target, state->reason);
	/* make runs the check from the depfile of a successful run. */
	state->has_no_baseline =
		plan->is_other_user || (plan->options.format == DEPFILE_MAKE &&
	                                (!plan->last.command || plan->last.dirty_reason ||
	                                 access(plan->options.depfile, F_OK)));
	if (state->has_no_baseline)
		variables_mark_origins(arena, &plan->request->caller, &state->variables);
	if (!entries_write_depfile(arena, plan, &running, error) ||
	    !fallback_start(arena, &run.fallback, plan, run.snapshot, error))
		return false;
	run.builder = (struct manifest_builder){
		.arena = arena,
		.manifest = &state->manifest,
		.previous = &plan->last.manifest,
		.has_same_filter = plan->last.command_hash == plan->command_hash,
		.working_directory = plan->working_directory,
		.build_tree = plan->path_style.build_tree,
		/* Writing the depfile may have changed a directory that the command lists. */
		.start = filesystem_time_get(plan->state_directory),
	};
	run.builder.start.exact |= decided_at.exact;
	if (plan->request->continuation.start.time)
		run.builder.start = plan->request->continuation.start;
	manifest_builder_start(&run.builder);
	if (!trace_step(&run, error))
		return false;
	state->started_ns = run.builder.start.time;
	state->manifest.verified_ns =
		filesystem_time_get_after(plan->state_directory, run.builder.start).time;
	record_dependencies(&run);
	trace_wait_for_exit(&run.trace);
	if (!finish_run(&run, old_target_mtime_ns, result, error))
		return false;
	entries_mark_omitted(plan, state);
	state->finished_ns = clock_get_ns(CLOCK_REALTIME);
	state->dirty_from_ns = decide_dirty_from_ns(state, &plan->last, was_depfile_lost);
	log_debug("%s: recorded %zu dependencies and %zu depfile entries", target,
	          state->manifest.dependencies.count, state->entries.count);
	if (state->dirty_reason)
		log_debug("%s: stays dirty: %s", target, state->dirty_reason);
	if (!state_save(state, plan->state_path, error))
		return false;
	/* Only the owner of a state file can read it. */
	if (plan->is_other_user &&
	    lchown(plan->state_path, file_lstat(plan->state_directory).st_uid, (gid_t)-1))
		log_debug("%s: cannot change the owner of its state file", target);
	return entries_write_depfile(arena, plan, state, error);
}
