/*
 * An inotify event only selects the inputs to check. An input has changed if its stat differs from
 * the one before the last build. So events during a build are ignored: afterwards the watches are
 * recreated, and every input is checked.
 */
#include "watch/watch.h"

#include "base/filesystem_time.h"
#include "base/log.h"
#include "base/path.h"
#include "watch/debounce.h"
#include "watch/gather.h"
#include "watch/hidden_changes.h"
#include "watch/notify.h"
#include "watch/self_writes.h"

#include <signal.h>

enum {
	MAX_READ_COUNT = 3,            /* consecutive queries of make, while new files appear */
	MAX_UNTRACED_DIRTY_BUILDS = 2, /* see self_writes.h */
};

struct watch {
	struct plan plan;
	const char *jobs;
	struct build_run build;
	struct inputs *inputs;
	struct step_states states;
	input_list changes;           /* in the inputs' arena */
	struct buffer hidden_changes; /* since the last successful build */
	int inotify_fd;
	int64_t first_start_ns, last_success_ns; /* start times of builds */
	bool must_reread;                        /* even if plan_is_current() */
	bool overflowed;
	int dirty_build_count; /* consecutive builds that ended with a changed input */
};

/* A generator that reads a whole directory may read this command's own log. */
static bool is_own_log(const struct input *input)
{
	struct stat log, file;

	return !fstat(STDERR_FILENO, &log) && log.st_ino == input->stat.inode &&
	       !stat(input->path, &file) && log.st_dev == file.st_dev;
}

static void add_change(struct watch *watch, struct input *input, bool is_new)
{
	if (is_own_log(input))
		return;
	if (!input->changed)
		vector_push(&watch->inputs->arena, &watch->changes, input);
	input->changed = true;
	input->is_new = is_new;
	watch->must_reread |= input->roles & ROLE_BUILD_FILE || is_new ||
	                      S_ISLNK(input->stat.mode) || !input->stat.mode;
}

/* Whether an input that the previous set lacked requires a build. */
static bool is_new_input_dirty(const struct watch *watch, const struct input *input,
                               bool after_build)
{
	bool succeeded = !watch->build.status;
	bool is_recent = filesystem_time_may_follow(input->stat.ctime_ns, watch->build.started);
	bool has_appeared = !after_build || (is_recent && !S_ISDIR(input->stat.mode));
	bool has_disappeared = succeeded && input->roles & ROLE_REQUIRED;

	if (input->roles & (ROLE_CONTENTS | ROLE_PRESENCE) &&
	    (input->stat.mode ? has_appeared : has_disappeared))
		return true;
	/* A failed build may not have run that step. */
	return (succeeded || is_recent) && input_has_stale_reference(input);
}

static void compare_input(struct watch *watch, struct input *input, const struct input *old,
                          bool after_build)
{
	input->history = old ? old->history : (struct history){.changed_in_last_build = true};
	if (old ? !input_differs(input, &old->stat)
	        : !is_new_input_dirty(watch, input, after_build)) {
		input->history.changed_in_last_build &= !after_build;
		return;
	}
	if (after_build && self_writes_detect(input, &watch->build))
		return;
	if (!after_build)
		self_writes_record_edit(input);
	add_change(watch, input, old ? !old->stat.mode : !after_build);
}

/*
 * A failed build reports only some of its inputs, so the previous ones are kept. So is a deleted
 * input, which a wildcard no longer matches.
 */
static void keep_previous_inputs(struct watch *watch, const struct inputs *previous)
{
	bool is_partial = watch->build.status || *watch->plan.read_error.message;

	vector_each (item, &previous->list) {
		const struct input *old = *item;

		if (map_get(&watch->inputs->paths, old->path) || S_ISDIR(old->stat.mode) ||
		    old->roles & ROLE_GUESSED)
			continue;
		if (is_partial)
			inputs_add(watch->inputs, old->path,
			           old->references ? old->roles | ROLE_CONTENTS : old->roles);
		else if (old->stat.mode && old->roles && !file_stat_get(old->path).mode)
			inputs_add(watch->inputs, old->path,
			           ROLE_PRESENCE | (old->roles & ROLE_BUILT));
	}
}

/* Replaces the inputs and their watches. */
static bool replace_inputs(struct watch *watch, bool reread, struct error *error)
{
	for (int read_count = 1;; read_count++, reread = true) {
		notify_close();
		if ((reread && !plan_read_graph(&watch->plan, error)) ||
		    (watch->inotify_fd = notify_open(error)) < 0)
			return false;
		watch->inputs = inputs_new(watch->plan.directory);
		watch->states = step_states_find(&watch->inputs->arena, &watch->plan,
		                                 watch->last_success_ns);

		struct search search = {watch->inputs, &watch->plan, &watch->states,
		                        watch->first_start_ns};

		gather_inputs(&search, watch->build.status);
		if (!search.has_new_files || read_count == MAX_READ_COUNT)
			return true;
		inputs_free(watch->inputs);
	}
}

/* Recomputes `inputs` and `changes`. */
static bool refresh_inputs(struct watch *watch, bool after_build, struct error *error)
{
	struct inputs *previous = watch->inputs;
	bool reread = after_build && (watch->must_reread || !plan_is_current(&watch->plan));

	/* After a failure, some depfiles are not written yet. */
	if (reread)
		watch->must_reread = watch->build.status;
	if (!replace_inputs(watch, reread, error))
		return false;
	if (previous)
		keep_previous_inputs(watch, previous);
	watch->changes = (input_list){0};
	vector_each (input, &watch->inputs->list)
		compare_input(watch, *input,
		              previous ? map_get(&previous->paths, (*input)->path) : NULL,
		              after_build);
	inputs_free(previous);
	return !*watch->inputs->fatal_error.message ||
	       error_set(error, "%s", watch->inputs->fatal_error.message);
}

static void recheck_input(struct watch *watch, struct input *input)
{
	struct file_stat before = input->stat;

	input->stat = file_stat_get(input->path);

	/* After a failure, saving a file with the same contents requests a retry. */
	bool is_retry = watch->build.status && S_ISREG(before.mode) && input->references &&
	                before.mtime_ns != input->stat.mtime_ns;

	if (is_retry || input_differs(input, &before)) {
		self_writes_record_edit(input);
		add_change(watch, input, !before.mode);
	}
}

static bool wait_for_change(struct watch *watch, struct error *error)
{
	while (!watch->changes.count && !watch->overflowed) {
		SCOPED_ARENA(scratch);
		struct burst burst =
			debounce_wait_for_burst(&scratch, watch->inputs, watch->inotify_fd);
		bool must_refresh = burst.overflowed || burst.has_directory_change;

		watch->overflowed = burst.overflowed;
		if (!must_refresh)
			vector_each (input, &burst.inputs)
				recheck_input(watch, *input);
		if ((must_refresh || (burst.has_new_matches && !watch->changes.count)) &&
		    !refresh_inputs(watch, false, error))
			return false;
	}
	return true;
}

static void report_change(const struct watch *watch)
{
	if (watch->overflowed) {
		log_message("inotify's queue overflowed; building");
		return;
	}

	SCOPED_ARENA(scratch);
	const struct input *input = watch->changes.items[0];
	const char *cwd = path_get_cwd(&scratch), *name = input->path;
	const char *relative = cwd ? path_relative(&scratch, name, cwd) : name;
	size_t other_count = watch->changes.count - 1;

	log_message("%s %s%s; building", strlen(relative) < strlen(name) ? relative : name,
	            !input->stat.mode           ? "is gone"
	            : input->is_new             ? "appeared"
	            : S_ISDIR(input->stat.mode) ? "has other entries"
	                                        : "changed",
	            other_count ? arena_printf(&scratch, " (and %zu more)", other_count) : "");
}

static void report_result(const struct watch *watch)
{
	const struct build_run *build = &watch->build;

	/* If the build failed, its tool has printed the same error. */
	if (*watch->plan.read_error.message && !build->status)
		log_message("some inputs may be missed: %s", watch->plan.read_error.message);
	if (*watch->inputs->watch_warning.message)
		log_message("some changes will be missed: %s",
		            watch->inputs->watch_warning.message);
	if (watch->changes.count)
		return;
	log_message("%s %.2f s; watching %zu inputs",
	            build->status ? "the build failed after" : "built in",
	            (double)(build->ended - build->started) / 1e9, watch->inputs->list.count);
}

static bool run_iteration(struct watch *watch, struct error *error)
{
	bool is_first = !watch->inputs;

	if (!build_run_tool(&watch->build, &watch->plan, watch->jobs, &watch->hidden_changes,
	                    watch->dirty_build_count >= MAX_UNTRACED_DIRTY_BUILDS, error))
		return false;
	if (is_first)
		watch->first_start_ns = watch->build.started;
	if (is_first || !watch->build.status)
		watch->last_success_ns = watch->build.started;
	watch->overflowed = false;
	if (!refresh_inputs(watch, true, error))
		return false;
	if (is_first && watch->build.status && watch->plan.unknown_target)
		return error_set(error, "the build has no target '%s'", watch->plan.unknown_target);
	watch->dirty_build_count = watch->changes.count ? watch->dirty_build_count + 1 : 0;
	report_result(watch);
	return true;
}

void watch_build(const char *directory, strings targets, const char *jobs, struct error *error)
{
	static struct arena arena;
	static struct watch watch;

	/* A shell without job control starts background commands with SIGINT ignored. */
	signal(SIGINT, SIG_DFL);
	signal(SIGCHLD, SIG_DFL);
	watch = (struct watch){plan_create(&arena, directory, targets), jobs,
	                       .hidden_changes.arena = &arena, .must_reread = true};
	if (!plan_identify_build(&watch.plan, error))
		return;
	while (run_iteration(&watch, error) && wait_for_change(&watch, error)) {
		report_change(&watch);
		if (!watch.build.status)
			watch.hidden_changes.length = 0;
		hidden_changes_add(&watch.hidden_changes, &watch.plan, &watch.changes,
		                   watch.build.ended);
	}
}
