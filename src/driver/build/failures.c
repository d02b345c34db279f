#include "driver/build/failures.h"

#include "base/log.h"
#include "base/text.h"
#include "driver/build/state_edits.h"
#include "graph/role.h"

static void add_own_path(struct arena *arena, struct extra_run *run, const char *path,
                         uint64_t mode)
{
	if (S_ISDIR(mode) || S_ISLNK(mode))
		vector_push(arena, &run->own_paths, arena_strdup(arena, path));
}

void failures_add_candidate(struct arena *arena, extra_runs *runs, const struct step_state *state,
                            const char *state_path)
{
	struct extra_run run = {state_path, file_stat_get(state->manifest.filter.outputs.items[0])};

	vector_each (output, &state->manifest.outputs)
		add_own_path(arena, &run, output->path, output->stat.mode);
	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)
			add_own_path(arena, &run, dependency->path, dependency->stat.mode);
	if (!state->dirty_reason && run.output_stat.mode)
		vector_push(arena, runs, run);
}

/* A recipe's first run does not trace a leading `mkdir` or `ln`, so `own_paths` lacks their
 * results. */
static bool has_failed_on_own_path(const struct extra_run *run, const struct step_state *state)
{
	if (!state->failed_path || !state->recipe.count)
		return false;

	const char *line = state->recipe.items[state->recipe.count - 1];
	const unsigned kinds = role_classify_line(line);

	return strings_contain(&run->own_paths, state->failed_path) ||
	       (kinds == COMMAND_MKDIR && S_ISDIR(file_stat_get(state->failed_path).mode)) ||
	       (kinds == COMMAND_RENAME && text_starts_with(line, "ln -s "));
}

/* `state` is that of the failed run. */
static bool is_unrepeatable(const struct extra_run *run, const struct step_state *state)
{
	const struct file_stat output = file_stat_get(state->manifest.filter.outputs.items[0]);

	if (!has_failed_on_own_path(run, state) || output.inode != run->output_stat.inode ||
	    output.mtime_ns != run->output_stat.mtime_ns)
		return false;
	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == DEPENDENCY_DECLARED &&
		    dependency->stat.mtime_ns > output.mtime_ns)
			return false;
	return true;
}

bool failures_release_unrepeatable(const extra_runs *runs)
{
	bool has_released = false;

	vector_each (run, runs) {
		SCOPED_ARENA(scratch);
		struct step_state state;

		if (!state_load(&scratch, run->state_path, &state) || !is_unrepeatable(run, &state))
			continue;
		state_forget_inputs(&state);
		state.is_unrepeatable = true;
		if (!state_save_as_up_to_date(&state, run->state_path))
			continue;
		log_message("the command of %s cannot be run again, so only its declared inputs "
		            "count until it next runs; building again",
		            state.manifest.filter.outputs.items[0]);
		has_released = true;
	}
	return has_released;
}
