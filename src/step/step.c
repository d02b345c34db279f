#include "step/step.h"

#include "base/file.h"
#include "base/log.h"
#include "config/environment.h"
#include "step/decision.h"
#include "step/entries.h"
#include "step/execute.h"
#include "step/outputs.h"

#include <spawn.h>
#include <sys/wait.h>

struct step_result run_untraced(const strings *command, char *const *environment)
{
	struct step_result result = {0};
	pid_t pid;

	result.start_errno = posix_spawnp(&pid, command->items[0], NULL, NULL,
	                                  (char **)command->items, environment);
	if (!result.start_errno && TEMP_FAILURE_RETRY(waitpid(pid, &result.wait_status, 0)) < 0)
		result.start_errno = errno;
	return result.start_errno ? step_result_from_errno(result.start_errno) : result;
}

/* A dry run says nothing about the inputs, and its stdout must not replace an output. */
static bool run_for_dry_run(struct arena *arena, const struct step_plan *plan,
                            struct step_result *result, struct error *error)
{
	char *const *environment = plan->request->caller.environment;
	const char *output = plan->outputs.items[0];
	const int64_t old_ctime_ns = file_stat_get(output).ctime_ns;

	log_debug("%s: running untraced: make -n, -q or -t was given", output);
	*result = run_untraced(&plan->request->command, environment);
	return environment_has_make_option(environment, "t") ||
	       file_stat_get(output).ctime_ns == old_ctime_ns ||
	       entries_write_depfile(
		       arena, plan, &(struct step_state){.dirty_reason = "it ran untraced"}, error);
}

static bool skip_command(struct arena *arena, struct step_plan *plan, struct filesystem_time start,
                         struct decision decision, struct error *error)
{
	struct step_state *state = &plan->last;

	state->dirty_from_ns = state->manifest.verified_ns = start.time;
	state->started_ns = start.time - start.exact;
	state->was_skipped = true;
	state->has_no_baseline &= plan->is_other_user;
	state->reason = decision_describe(arena, decision);
	log_debug("%s: skipping: %s", plan->outputs.items[0], state->reason);
	entries_mark_omitted(plan, state);
	if (!entries_write_depfile(arena, plan, state, error))
		return false;
	if (plan->options.format != DEPFILE_NONE && !plan->options.restat &&
	    decision.verdict == SKIP_TOUCHED)
		outputs_refresh(state);
	if (plan->request->adjust_outputs)
		plan->request->adjust_outputs(plan, state, plan->request->context);
	state->finished_ns = clock_get_ns(CLOCK_REALTIME);
	return state_overwrite(state, plan->state_path, error);
}

bool run_step(struct arena *arena, const struct step_request *request, struct step_result *result,
              struct error *error)
{
	struct step_plan plan;

	*result = (struct step_result){0};
	if (!plan_resolve_request(arena, request, &plan, error))
		return false;
	if (plan.options.format == DEPFILE_MAKE &&
	    environment_has_make_option(request->caller.environment, MAKE_DRY_RUN_OPTIONS))
		return run_for_dry_run(arena, &plan, result, error);

	struct filesystem_time start = filesystem_time_get(plan.state_directory);

	/*
	 * An edit in the clock tick of `start` must get a later timestamp. The first run in a
	 * dedicated build tree waits at its end instead, by when the tick is usually over.
	 */
	if (!start.exact && (plan.last.command || !plan.build_directory))
		start = filesystem_time_get_after(plan.state_directory, start);

	const struct decision decision = decide_step(arena, &plan);

	result->was_skipped = decision.verdict >= SKIP_TOUCHED;
	if (result->was_skipped)
		return skip_command(arena, &plan, start, decision, error);
	result->continuation.subject =
		decision.change ? decision.subject : decision_describe(arena, decision);
	result->continuation.change = decision.change;
	return request->never_runs || execute_step(arena, &plan, start, decision, result, error);
}

bool step_is_triggered(struct arena *arena, const struct step_request *request)
{
	struct step_plan plan;
	struct error reported_by_run_step;

	return !plan_resolve_request(arena, request, &plan, &reported_by_run_step) ||
	       decide_trigger(arena, &plan);
}
