/*
 * make starts a process for each line of a recipe, and does not tell which is the last. So each
 * line completes the step as far as it has come, and leaves this file for the next one.
 */
#pragma once

#include "base/file_stat.h"
#include "step/request.h"

enum recipe_mode {
	RECIPE_UNTRACED, /* no line has needed a trace so far */
	RECIPE_TRACED,
	RECIPE_SKIPPED, /* the step is up to date, if its lines are the same as before */
	RECIPE_TOUCHED, /* see mtimes_skip_consumer() */
};

/* The fields before `target` are stored as they are. */
struct recipe_log {
	uint32_t mode;
	uint32_t kinds; /* of all the lines; see graph/role.h */
	bool is_action, has_state, has_untraced_work, has_failed;
	struct file_stat old_stat; /* of the target, before the first line */
	struct filesystem_time start;
	int64_t trace_started_ns;

	const char *target;           /* absolute */
	const char *first_input;      /* absolute, or NULL */
	const char *subject, *change; /* see `struct step_continuation` */
	const char *script;           /* runs the lines that were skipped; or NULL */
	strings lines;
	struct buffer events; /* see `struct trace_history` */
};

/* Done at the first use, so that a later `sudo make install` does not own them. */
void recipe_log_make_directories(const char *state_directory);

/* The directory for the logs of the pass that the process `pid` runs. */
const char *recipe_log_get_directory(struct arena *arena, const char *state_directory, int pid);

/* `process_id` identifies one make. */
const char *recipe_log_get_path(struct arena *arena, const char *directory, const char *process_id,
                                const char *target);

/* Returns false, with `log` empty, if there is none. */
bool recipe_log_load(struct arena *arena, const char *path, struct recipe_log *log);
bool recipe_log_save(const struct recipe_log *log, const char *path, struct error *error);

/* Loads the log of the untraced recipe that last wrote `target`. False if there is none. */
bool recipe_log_load_last(struct arena *arena, const char *state_directory, const char *target,
                          int64_t target_mtime_ns, struct recipe_log *log);

typedef VECTOR(struct recipe_log) recipe_logs;

/* Returns the logs of this process's pass, without their events and with only the count of their
 * lines, and removes its directory. */
recipe_logs recipe_log_collect(struct arena *arena, const char *state_directory);
