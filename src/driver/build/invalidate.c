#include "driver/build/invalidate.h"

#include "base/file.h"

static void add_override(struct invalidation *invalidation, const struct file_stat *status,
                         int64_t mtime_ns)
{
	vector_push(invalidation->arena, &invalidation->overrides.mtimes,
	            (struct mtime_override){status->inode, status->ctime_ns, mtime_ns});
}

/* A link shares its status with what may be a source, so it gets no override. */
static bool override_output(struct invalidation *invalidation, const char *path, int64_t mtime_ns)
{
	const struct file_stat status = file_stat_get(path);

	if (!status.mode || S_ISLNK(status.mode) ||
	    (S_ISREG(status.mode) && file_lstat(path).st_nlink > 1))
		return false;
	add_override(invalidation, &status, mtime_ns);
	return true;
}

/* An old mtime also makes `$?` complete. */
static bool backdate_for_make(struct invalidation *invalidation, const char *path)
{
	return override_output(invalidation, path, FILE_INVALIDATED_MTIME_NS);
}

static void force_target(struct invalidation *invalidation, const char *directory, const char *name)
{
	struct arena *arena = invalidation->arena;

	vector_push(
		arena, &invalidation->overrides.forced_targets,
		(struct forced_target){arena_strdup(arena, directory), arena_strdup(arena, name)});
}

static bool has_prerequisite(const struct step_state *state)
{
	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == DEPENDENCY_DECLARED &&
		    file_stat_get_target(dependency->path).mtime_ns > FILE_INVALIDATED_MTIME_NS)
			return true;
	return false;
}

/* If so, a recipe that processes only `$?` does as little as in a plain build. */
static bool are_changes_visible(struct step_state *state, int64_t output_mtime_ns)
{
	SCOPED_ARENA(scratch);
	struct map declared = {0};

	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == DEPENDENCY_DECLARED)
			map_add(&scratch, &declared, dependency->path);

	const manifest_changes changes =
		manifest_find_changes(&scratch, &state->manifest, SIZE_MAX);

	vector_each (change, &changes)
		if (!map_get(&declared, change->path) ||
		    file_stat_get_target(change->path).mtime_ns <= output_mtime_ns)
			return false;
	return changes.count && !state->dirty_reason;
}

static bool invalidate_for_make(struct invalidation *invalidation, struct step_state *state)
{
	const char *output = state->manifest.filter.outputs.items[0];
	const bool exists = file_stat_get(output).mode;

	/* Only an intermediate file is worth remaking if it is missing. An action never had an
	 * output. */
	if (!exists && !(state->parent_targets.count && state->manifest.outputs.count))
		return false;
	vector_each (parent, &state->parent_targets)
		if (backdate_for_make(invalidation, parent->path) && parent->name)
			force_target(invalidation, parent->directory, parent->name);
	if (exists && state->complete_command &&
	    are_changes_visible(state, file_stat_get_target(output).mtime_ns))
		return true;
	/* For CMake's configure step, the missing stamp is enough. */
	if (exists && state->target_name &&
	    !(backdate_for_make(invalidation, output) && has_prerequisite(state)))
		force_target(invalidation, state->working_directory, state->target_name);
	return true;
}

/*
 * ninja uses the last line of its log for an output. This one has another command hash and an old
 * mtime, and the output keeps its own, so restat still works. Where that is not enough, as for a
 * `generator` rule without inputs, ninja is told that the output is missing.
 */
static bool invalidate_for_ninja(struct invalidation *invalidation, const struct step_state *state)
{
	const char *output = state->manifest.filter.outputs.items[0];
	const bool is_dry_run = invalidation->tree->is_dry_run;
	struct build_rule rule;

	if (!state->recipe.count || !file_stat_get(output).mode ||
	    !ninja_rules_find(invalidation->arena, invalidation->rules, state->recipe.items[0],
	                      &rule))
		return false;
	if (is_dry_run || access(invalidation->rules->log_path, F_OK) ||
	    (!rule.prerequisites.count && !rule.has_restat))
		override_output(invalidation, output, 0);
	char *names = is_dry_run || !rule.rule.target_name
	                      ? NULL
	                      : arena_strdup(invalidation->arena, rule.rule.target_name);

	for (const char *name; (name = strsep(&names, "\n"));)
		buffer_printf(&invalidation->log_lines, "0\t%lld\t1\t%s\t0\n",
		              (long long)state->duration_ns / 1000000, name);
	return true;
}

bool invalidate_step(struct invalidation *invalidation, struct step_state *state)
{
	invalidation->log_lines.arena = invalidation->arena;
	return invalidation->tree->tool == TOOL_MAKE ? invalidate_for_make(invalidation, state)
	                                             : invalidate_for_ninja(invalidation, state);
}

void invalidate_consumers(struct invalidation *invalidation, const char *path, int64_t mtime_ns)
{
	const struct file_stat status = file_stat_get_target(path);

	if (status.mode && status.mtime_ns < mtime_ns)
		add_override(invalidation, &status, mtime_ns);
}

bool invalidation_commit(const struct invalidation *invalidation, struct error *error)
{
	const struct buffer *lines = &invalidation->log_lines;

	if (!lines->length)
		return true;

	const char *path = invalidation->rules->log_path;
	SCOPED_DESCRIPTOR fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
	char last_byte;

	/* A ninja that was killed may have left part of a line. */
	if (fd >= 0 && pread(fd, &last_byte, 1, lseek(fd, 0, SEEK_END) - 1) == 1 &&
	    last_byte != '\n')
		file_write_all(fd, "\n", 1);

	return (fd < 0 ? errno == ENOENT : file_write_all(fd, lines->data, lines->length)) ||
	       error_system(error, "cannot write %s", path);
}
