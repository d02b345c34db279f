#include "step/partial_run.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "config/environment.h"

/* For each existing file, by its resolved path: how many words of `command` name it. */
static struct map count_named_files(struct arena *arena, const char *command, const char *directory)
{
	char *rest = arena_strdup(arena, command);
	struct map counts = {0};

	for (const char *word; (word = strsep(&rest, " \t\n'\"\\;|&()<>=,"));) {
		const char *path = *word && *word != '-'
		                           ? path_real(arena, path_join(arena, directory, word))
		                           : NULL;

		if (path)
			map_put(arena, &counts, path,
			        (void *)((uintptr_t)map_get(&counts, path) + 1));
	}
	return counts;
}

static const char *make_key(struct arena *arena, int kind, const char *path)
{
	return arena_printf(arena, "%d %s", kind, path);
}

struct comparison {
	struct arena *arena;
	const struct step_state *last;
	struct map named_by_complete_run, named_now;
	struct map used_now; /* dependencies, by make_key() */
	struct map dropped;  /* paths of the earlier dependencies that are not kept */
};

static bool is_used_now(const struct comparison *comparison, const struct dependency *dependency)
{
	return map_get(&comparison->used_now,
	               make_key(comparison->arena, dependency->kind, dependency->path));
}

static bool is_partial(const struct comparison *comparison)
{
	vector_each (old, &comparison->last->manifest.dependencies)
		if (old->kind == DEPENDENCY_CONTENT &&
		    (uintptr_t)map_get(&comparison->named_now, old->path) <
		            (uintptr_t)map_get(&comparison->named_by_complete_run, old->path) &&
		    !is_used_now(comparison, old))
			return true;
	return false;
}

/* Returns the path of a changed dependency that the run may not have fully processed, or NULL. */
static const char *keep_earlier_dependencies(struct comparison *comparison, struct arena *arena,
                                             struct step_state *state)
{
	const struct manifest *last = &comparison->last->manifest;
	const char *changed_path = NULL;

	vector_each (old, &last->dependencies) {
		const bool is_used = is_used_now(comparison, old);

		if (old->kind == DEPENDENCY_UNDECLARED_OUTPUT ||
		    (is_used && old->kind != DEPENDENCY_CONTENT))
			continue;

		struct dependency copy = *old;
		const struct file_stat current = dependency_get_stat(old);

		if (!manifest_check_dependency(last, &copy, current)) {
			if (!is_used)
				vector_push(arena, &state->manifest.dependencies, copy);
			continue;
		}
		map_add(comparison->arena, &comparison->dropped, old->path);
		if (!map_get(&comparison->named_by_complete_run, old->path) &&
		    !map_get(&comparison->named_now, old->path) &&
		    current.ctime_ns < state->started_ns)
			changed_path = old->path;
	}
	return changed_path;
}

static void keep_earlier_entries(const struct comparison *comparison, struct arena *arena,
                                 struct step_state *state)
{
	struct map present = {0};

	vector_each (entry, &state->entries)
		map_add(comparison->arena, &present,
		        make_key(comparison->arena, entry->kind, entry->name));
	vector_each (old, &comparison->last->entries) {
		const struct file_stat current = file_stat_get_target(old->path);
		struct depfile_entry copy = *old;

		copy.mtime_ns = current.mtime_ns;
		if (!map_get(&present, make_key(comparison->arena, old->kind, old->name)) &&
		    (old->kind != ENTRY_FILE ||
		     (current.mode && !map_get(&comparison->dropped, old->path))))
			vector_push(arena, &state->entries, copy);
	}
}

/* Returns the last complete command with the files that have since been added to the rule. */
static const char *add_new_names(const struct comparison *comparison, struct arena *arena)
{
	const struct map *named = &comparison->named_now;
	struct buffer command = {.arena = arena};

	buffer_add_text(&command, comparison->last->complete_command);
	for (size_t i = 0; i < named->capacity; i++) {
		const char *path = named->entries[i].key;

		for (uintptr_t count =
		             path ? (uintptr_t)map_get(&comparison->named_by_complete_run, path)
		                  : 0;
		     count < (uintptr_t)named->entries[i].value; count++)
			buffer_printf(
				&command, " %s",
				path_relative(arena, path, comparison->last->working_directory));
	}
	return command.data;
}

static size_t count_named_inputs(const struct manifest *manifest, const struct map *named)
{
	size_t count = 0;

	vector_each (input, &manifest->dependencies)
		count += input->kind == DEPENDENCY_CONTENT && !input->is_executed &&
		         map_get(named, input->path);
	return count;
}

bool partial_run_merge(struct arena *arena, const struct step_plan *plan, int64_t target_mtime_ns,
                       struct step_state *state)
{
	SCOPED_ARENA(scratch);
	const struct step_state *last = &plan->last;
	struct comparison comparison = {.arena = &scratch, .last = last};
	const struct step_rule *rule = &plan->request->rule;
	const bool was_invalidated = target_mtime_ns == FILE_INVALIDATED_MTIME_NS ||
	                             rule->newer_inputs == NEWER_INPUTS_ALL;

	if (plan->options.format != DEPFILE_MAKE && !rule->newer_inputs)
		return false;
	comparison.named_now = count_named_files(&scratch, state->command, plan->working_directory);
	if (count_named_inputs(&state->manifest, &comparison.named_now) > 1)
		state->complete_command = state->command;
	if (!target_mtime_ns || was_invalidated ||
	    environment_has_make_option(plan->request->caller.environment, "B"))
		return was_invalidated && state->dirty_reason;

	/* When a built target is first wrapped, its missing depfile may be all of `$?`. */
	if (!last->command)
		return plan->options.depfile &&
		       map_get(&comparison.named_now,
		               plan_resolve_path(&scratch, plan, plan->options.depfile));
	if (!last->complete_command || !strcmp(last->complete_command, state->command))
		return false;
	comparison.named_by_complete_run =
		count_named_files(&scratch, last->complete_command, plan->working_directory);
	vector_each (dependency, &state->manifest.dependencies)
		map_add(&scratch, &comparison.used_now,
		        make_key(&scratch, dependency->kind, dependency->path));
	if (!is_partial(&comparison))
		return false;
	log_debug("%s: keeping the earlier dependencies: the run was partial",
	          plan->outputs.items[0]);
	state->complete_command = add_new_names(&comparison, arena);

	const char *changed_path = keep_earlier_dependencies(&comparison, arena, state);

	keep_earlier_entries(&comparison, arena, state);
	if (changed_path)
		state->dirty_reason = arena_printf(
			arena, "%s changed, and its last run processed only some of its files",
			changed_path);
	return changed_path;
}

bool partial_run_misses_changes(struct step_state *state)
{
	SCOPED_ARENA(scratch);
	const char *target = state->manifest.filter.outputs.items[0];
	const int64_t target_mtime_ns = file_stat_get_target(target).mtime_ns;
	const struct map named =
		count_named_files(&scratch, state->complete_command, state->working_directory);
	const manifest_changes found = manifest_find_changes(&scratch, &state->manifest, SIZE_MAX);
	bool needs_complete_run = !found.count && !state->dirty_reason;

	vector_each (change, &found)
		needs_complete_run |=
			!manifest_find_output(&state->manifest, change->path) &&
			(!map_get(&named, change->path) ||
		         file_stat_get_target(change->path).mtime_ns <= target_mtime_ns);
	return needs_complete_run;
}
