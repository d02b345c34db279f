#include "step/fallback.h"

#include "base/log.h"
#include "base/path.h"
#include "step/programs.h"
#include "step/step.h"

#include <sys/wait.h>

static bool has_ever_succeeded(const struct step_plan *plan)
{
	return plan->last.command && !plan->last.kept_outputs;
}

bool fallback_start(struct arena *arena, struct fallback *fallback, const struct step_plan *plan,
                    const struct output *snapshot, struct error *error)
{
	struct undo_options options = {.state_directory = plan->state_directory,
	                               .disposable_directory = "/",
	                               /* On Ctrl-C, make deletes a target that has changed. */
	                               .restores_deleted_files = true};

	*fallback = (struct fallback){.plan = plan, .snapshot = snapshot};
	fallback->may_roll_back = plan->request->fallback_roots.count &&
	                          !(has_ever_succeeded(plan) && plan->build_directory &&
	                            path_below(plan->outputs.items[0], plan->build_directory));
	if (plan->request->rescues_edits) {
		fallback->edits = edit_filter_create(arena, plan);
		options.needs_rescue = edit_filter_matches;
		options.context = &fallback->edits;
		vector_push(arena, &options.roots, "/");
	} else if (!fallback->may_roll_back) {
		return true;
	}
	vector_each (root, &plan->request->fallback_roots)
		vector_push(arena, &options.roots, *root);
	vector_each (output, &plan->outputs)
		vector_push(arena, &options.roots, *output);
	return (fallback->is_active = undo_start_server(&fallback->undo, &options, error));
}

/* A pipeline succeeds even if the generator at its start is missing or fails. */
static bool has_hidden_failure(const struct fallback *fallback)
{
	for (size_t i = 0; i < fallback->plan->outputs.count; i++)
		if (fallback->snapshot[i].stat.size &&
		    !file_stat_get(fallback->snapshot[i].path).size)
			return true;
	return programs_are_missing(fallback->plan->request);
}

static void remove_undeclared_outputs(struct manifest *manifest)
{
	size_t kept_count = 0;

	vector_each (dependency, &manifest->dependencies)
		if (dependency->kind != DEPENDENCY_UNDECLARED_OUTPUT)
			manifest->dependencies.items[kept_count++] = *dependency;
	manifest->dependencies.count = kept_count;
}

bool fallback_finish(const struct fallback *fallback, const struct trace *trace,
                     struct step_state *state, struct error *error)
{
	const struct step_plan *plan = fallback->plan;

	/* After a fatal signal, the undo server rolls back once this process has exited. */
	if (!fallback->is_active || WIFSIGNALED(trace->status))
		return true;

	/* Once the generator has worked, any other failure is caused by an edited input. */
	const bool rolls_back =
		fallback->may_roll_back && !trace->start_errno &&
		(has_ever_succeeded(plan) ? WEXITSTATUS(trace->status) == EXIT_NOT_FOUND
	                                  : trace->status || has_hidden_failure(fallback));
	const bool has_ended =
		undo_send_request(&fallback->undo.listener,
	                          rolls_back ? UNDO_ROLL_BACK : UNDO_COMMIT, NULL, NULL, error);

	undo_stop_server(&fallback->undo);
	if (!rolls_back || !has_ended)
		return has_ended;
	if (!plan->last.kept_outputs)
		log_message(
			"warning: keeping %s, which is newer than its declared inputs: its command "
			"failed, so its other inputs are unknown",
			plan->options.outputs.items[0]);
	remove_undeclared_outputs(&state->manifest);
	state->dirty_reason = NULL;

	state->kept_outputs = true;
	return true;
}
