#include "step/decision.h"

#include "base/filesystem_time.h"
#include "base/map.h"
#include "config/environment.h"
#include "step/variables.h"

static const char *const descriptions[] = {
	[RUN_FORCED] = "--force was given",
	[RUN_NO_STATE] = "there was no state from an earlier run",
	[RUN_NEW_PREREQUISITE] = " became a declared input",
	[RUN_MISSING_PREREQUISITE] = " is a declared input, and is no file",
	[RUN_PIPED_INPUT] = "data was piped into it",
	[RUN_COMMAND_CHANGED] = "its command line changed",
	[RUN_VARIABLE_CHANGED] = " changed in the environment",
	[RUN_ALWAYS_MAKE] = "make -B was given",
	[RUN_NESTED] = "it was inside another trace",
	[RUN_UNEXPLAINED] = "it was started though nothing in its depfile had changed",
	[SKIP_TOUCHED] = " was touched, but all that it used was the same",
	[SKIP_UNCHANGED] = "all that it used was the same",
};

const char *decision_describe(struct arena *arena, struct decision decision)
{
	if (decision.change)
		return arena_printf(arena, "%s %s", decision.subject, decision.change);
	return arena_printf(arena, "%s%s", decision.subject ?: "",
	                    descriptions[decision.verdict] ?: "");
}

static const char *find_unrecorded_prerequisite(struct arena *arena, const struct step_plan *plan)
{
	struct map recorded = {0};

	if (!plan->request->prerequisites.count)
		return NULL;
	vector_each (dependency, &plan->last.manifest.dependencies)
		if (dependency->kind == DEPENDENCY_DECLARED)
			map_add(arena, &recorded, dependency->path);
	vector_each (path, &plan->request->prerequisites)
		if (!map_get(&recorded, *path))
			return *path;
	return NULL;
}

/* Returns RUN_UNEXPLAINED if only the files can decide. */
static struct decision check_request(struct arena *arena, const struct step_plan *plan)
{
	const struct step_caller *caller = &plan->request->caller;
	const struct step_continuation *continuation = &plan->request->continuation;
	const struct step_state *last = &plan->last;
	const char *prerequisite = find_unrecorded_prerequisite(arena, plan);

	if (continuation->subject)
		return (struct decision){RUN_CONTINUED, continuation->subject,
		                         continuation->change};
	if (plan->options.force)
		return (struct decision){RUN_FORCED};
	if (!last->command)
		return (struct decision){RUN_NO_STATE};
	if (last->dirty_reason)
		return (struct decision){RUN_DIRTY, last->dirty_reason};
	if (prerequisite)
		return (struct decision){file_stat_get_target(prerequisite).mode
		                                 ? RUN_NEW_PREREQUISITE
		                                 : RUN_MISSING_PREREQUISITE,
		                         prerequisite};
	if (caller->inherited.has_piped_input)
		return (struct decision){RUN_PIPED_INPUT};

	if (plan->command_hash != last->command_hash)
		return (struct decision){RUN_COMMAND_CHANGED};

	if (environment_has_make_option(caller->environment, "B"))
		return (struct decision){RUN_ALWAYS_MAKE};
	/* The outer trace would not see what a skipped command reads. */
	return (struct decision){caller->is_traced ? RUN_NESTED : RUN_UNEXPLAINED};
}

/* The build tool starts the step for an entry with at least this mtime, even an unchanged one. */
static int64_t get_dirty_threshold_ns(const struct step_plan *plan)
{
	const int64_t newer_ns = file_stat_get_target(plan->outputs.items[0]).mtime_ns + 1;
	const int64_t logged_ns = plan->last.dirty_from_ns;

	/* Only ninja with restat remembers that an older output is up to date. */
	if (plan->options.format == DEPFILE_MAKE)
		return newer_ns;
	return plan->options.restat || newer_ns > logged_ns ? logged_ns : newer_ns;
}

/* With `deps = gcc`, ninja starts a step whose output directory another step has written in. */
static const char *find_touched_output_directory(const struct manifest *manifest)
{
	vector_each (output, &manifest->outputs)
		if (S_ISDIR(output->stat.mode) &&
		    file_stat_get(output->path).mtime_ns != output->stat.mtime_ns)
			return output->path;
	return NULL;
}

static struct stat_query get_stat_query(const void *entries, size_t index)
{
	return (struct stat_query){((const struct depfile_entry *)entries)[index].path, true};
}

/*
 * Refreshes each entry's mtime, and returns the first entry that explains why the step was started.
 * The leading entries are in the order of the dependencies, whose stats have just been read.
 */
static const struct depfile_entry *refresh_entries(struct arena *arena, struct step_state *state,
                                                   int64_t threshold_ns)
{
	const struct dependency *dependencies = state->manifest.dependencies.items;
	const size_t dependency_count = state->manifest.dependencies.count;
	struct stat_batch batch = {.arena = arena, .get_query = get_stat_query};
	const struct depfile_entry *touched = NULL;
	size_t index = 0;

	vector_each (entry, &state->entries) {
		const int64_t recorded_ns = entry->mtime_ns;

		while (index < dependency_count &&
		       (strcmp(dependencies[index].path, entry->path) != 0 ||
		        S_ISLNK(dependencies[index].stat.mode)))
			index++;
		if (index == dependency_count && !batch.items) {
			batch.items = entry;
			batch.item_count =
				state->entries.count - (size_t)(entry - state->entries.items);
		}
		entry->mtime_ns = batch.items ? stat_batch_get_next(&batch).mtime_ns
		                              : dependencies[index].stat.mtime_ns;
		if (!touched && !entry->is_omitted &&
		    (entry->mtime_ns != recorded_ns || recorded_ns >= threshold_ns))
			touched = entry;
	}
	return touched;
}

/* After a touch, the plain build would run the command with the new variables, whichever they are.
 */
static const char *find_changed_variable(struct arena *arena, const struct step_plan *plan,
                                         bool was_input_touched)
{
	const struct step_state *last = &plan->last;

	if (plan->is_other_user)
		return NULL;

	const variables current = environment_hash(arena, plan->request->caller.environment,
	                                           &last->policy, last->salt);
	struct variable_search search = {
		arena, environment_find_differences(arena, &last->variables, &current)};

	if (!search.names.count)
		return NULL;
	return variables_find_dependency(&search, last, &search.names)
	               ?: was_input_touched ? search.names.items[0]
	                                    : NULL;
}

struct decision decide_step(struct arena *arena, struct step_plan *plan)
{
	struct step_state *last = &plan->last;
	const struct decision decision = check_request(arena, plan);

	if (decision.verdict != RUN_UNEXPLAINED)
		return decision;

	const char *touched_directory = find_touched_output_directory(&last->manifest);
	const manifest_changes found = manifest_find_changes(arena, &last->manifest, 1);

	if (found.count)
		return (struct decision){RUN_MANIFEST_CHANGED, found.items->path,
		                         found.items->description};

	if (last->unskippable_reason)
		return (struct decision){RUN_UNSKIPPABLE, last->unskippable_reason};

	const struct depfile_entry *touched =
		refresh_entries(arena, last, get_dirty_threshold_ns(plan));
	const char *variable =
		find_changed_variable(arena, plan, touched && touched->kind != ENTRY_DIRECTORY);

	if (variable)
		return (struct decision){RUN_VARIABLE_CHANGED, variable};
	if (touched || touched_directory)
		return (struct decision){SKIP_TOUCHED, touched ? touched->path : touched_directory};
	return (struct decision){plan_is_always_checked(plan, last) || plan->is_duplicate ||
	                                         !file_stat_get(plan->stamp_path).mode
	                                 ? SKIP_UNCHANGED
	                                 : RUN_UNEXPLAINED};
}

bool decide_trigger(struct arena *arena, const struct step_plan *plan)
{
	const struct step_state *last = &plan->last;

	if (!last->command || last->dirty_reason || !file_stat_get(plan->stamp_path).mode ||
	    find_unrecorded_prerequisite(arena, plan))
		return true;
	/* Without the check, a write in the clock tick of the last run would otherwise be missed.
	 */
	vector_each (entry, &last->entries)
		if (!entry->is_omitted &&
		    (file_stat_get_target(entry->path).mtime_ns != entry->mtime_ns ||
		     (!last->has_check &&
		      filesystem_time_may_follow(entry->mtime_ns, last->manifest.verified_ns))))
			return true;
	return false;
}

int64_t decide_dirty_from_ns(const struct step_state *state, const struct step_state *last,
                             bool was_depfile_lost)
{
	const struct depfile_entry *newest = NULL;
	int64_t oldest_output_ns = INT64_MAX;

	vector_each (entry, &state->entries)
		if (!entry->is_omitted && (!newest || entry->mtime_ns > newest->mtime_ns))
			newest = entry;
	vector_each (output, &state->manifest.outputs)
		if (output->stat.mtime_ns < oldest_output_ns)
			oldest_output_ns = output->stat.mtime_ns;
	/* ninja 1.12 and later rerun a step for any change after its start, even its own. */
	if (!newest || newest->mtime_ns >= state->started_ns)
		return state->started_ns;
	/* When an output keeps its mtime, ninja 1.11 logs only the inputs that it already knew. */
	if (was_depfile_lost && oldest_output_ns < state->started_ns)
		return newest->mtime_ns;
	if (newest->mtime_ns <= oldest_output_ns)
		return state->started_ns;
	vector_each (entry, &last->entries)
		if (!strcmp(entry->path, newest->path))
			return state->started_ns;
	return newest->mtime_ns;
}
