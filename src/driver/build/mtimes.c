#include "driver/build/mtimes.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "step/effects.h"
#include "step/outputs.h"

#include <sys/param.h>

/* Saved in the state directory for a file that got a new mtime and kept its bytes. */
struct saved_mtime {
	struct file_stat stat;    /* afterwards, without the ctime */
	int64_t content_mtime_ns; /* when the bytes were written */
};

static const char *get_saved_path(struct arena *arena, const char *state_directory,
                                  const char *path)
{
	return arena_printf(arena, "%s.mtime", state_get_path(arena, state_directory, path));
}

/* `status` is that of `path`. */
static int64_t get_content_mtime_ns(const char *state_directory, const char *path,
                                    struct file_stat status)
{
	SCOPED_ARENA(scratch);
	size_t size;
	const struct saved_mtime *saved = (const struct saved_mtime *)file_read(
		&scratch, get_saved_path(&scratch, state_directory, path), sizeof *saved, &size);

	status.ctime_ns = 0;
	return saved && size == sizeof *saved && file_stat_equal(&saved->stat, &status)
	               ? saved->content_mtime_ns
	               : status.mtime_ns;
}

/* A failure only makes the consumers run. */
static void save_content_mtime(const char *state_directory, const char *path,
                               int64_t content_mtime_ns)
{
	SCOPED_ARENA(scratch);
	struct saved_mtime saved = {file_stat_get(path), content_mtime_ns};
	struct error unused;

	saved.stat.ctime_ns = 0;
	atomic_file_write(get_saved_path(&scratch, state_directory, path), &saved, sizeof saved,
	                  &unused);
}

bool mtimes_skip_consumer(const char *state_directory, const char *target,
                          const strings *newer_inputs)
{
	const struct stat status = file_lstat(target);
	const struct file_stat old = file_stat_get(target);

	if (!newer_inputs->count || !S_ISREG(status.st_mode) || status.st_nlink > 1)
		return false;
	vector_each (path, newer_inputs) {
		const struct file_stat input = file_stat_get(*path);

		if (input.mtime_ns <= old.mtime_ns ||
		    get_content_mtime_ns(state_directory, *path, input) > old.mtime_ns)
			return false;
	}

	const int64_t content_mtime_ns = get_content_mtime_ns(state_directory, target, old);

	if (utimensat(AT_FDCWD, target, NULL, 0))
		return false;
	save_content_mtime(state_directory, target, content_mtime_ns);
	return true;
}

/* Returns 0 if a prerequisite is no file, since the tool then starts the step in every build. */
static int64_t find_newest_prerequisite_ns(const struct step_plan *plan)
{
	int64_t newest_ns = 0;

	vector_each (path, &plan->request->prerequisites) {
		const struct file_stat status = file_stat_get_target(*path);

		if (!status.mode)
			return 0;
		newest_ns = MAX(newest_ns, status.mtime_ns);
	}
	return newest_ns;
}

static bool has_old_content(const struct step_plan *plan, const struct output *output,
                            const struct file_stat *old)
{
	const struct output *recorded = manifest_find_output(&plan->last.manifest, output->path);

	/* An empty output is a stamp file. */
	return recorded && output->stat.size && S_ISREG(output->stat.mode) &&
	       output->digest == recorded->digest && output->stat.mode == old->mode &&
	       old->size == recorded->stat.size && old->mtime_ns == recorded->stat.mtime_ns;
}

/* Returns whether `output` has the bytes and the mtime that it had before the run. */
static bool adjust_after_run(const struct step_plan *plan, const struct step_state *state,
                             struct output *output, const struct file_stat *old,
                             enum mtime_policy policy)
{
	output->was_written |=
		output->stat.mtime_ns != old->mtime_ns || output->stat.inode != old->inode;
	if (!output->was_written)
		return false;
	if (policy != MTIMES_NO_RESTAT && has_old_content(plan, output, old) &&
	    !effects_extend_beyond_outputs(plan, state)) {
		output_set_mtime(output, old->mtime_ns);
		return true;
	}
	/* As after `cp -p`: the consumers may be newer than the new content. */
	if (old->mode && output->stat.mtime_ns <= plan->last.finished_ns &&
	    S_ISREG(output->stat.mode) && output->stat.mtime_ns < state->started_ns)
		output_set_mtime(output, outputs_get_up_to_date_ns(state));
	return false;
}

void mtimes_adjust_outputs(const struct step_plan *plan, struct step_state *state,
                           const struct file_stat *old_stats, enum mtime_policy policy)
{
	for (size_t i = 0; i < plan->outputs.count; i++) {
		struct output *output =
			manifest_find_output(&state->manifest, plan->outputs.items[i]);

		if (!output || !(state->was_skipped ||
		                 adjust_after_run(plan, state, output, &old_stats[i], policy)))
			continue;
		if (policy == MTIMES_NO_RESTAT) {
			output_set_mtime(output, outputs_get_up_to_date_ns(state));
		} else if (policy == MTIMES_MAKE && output->was_written &&
		           output->stat.mtime_ns < find_newest_prerequisite_ns(plan)) {
			const int64_t content_mtime_ns = get_content_mtime_ns(
				plan->state_directory, output->path, old_stats[i]);

			output_set_mtime(output, outputs_get_up_to_date_ns(state));
			save_content_mtime(plan->state_directory, output->path, content_mtime_ns);
		}
	}
}
