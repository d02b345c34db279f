/* `truedep check`: checks every step in a state directory, and removes the stamps of stale ones. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "driver/built_paths.h"

struct check_request {
	const char *state_directory; /* absolute and resolved */
	const char *group_name;      /* selects the steps of one make process; or NULL for all */
	bool is_dry_run;
	struct map *state_files; /* optional; receives the paths that were in the state directory */
	char *const *environment;        /* NULL for this process's */
	struct built_paths *built_paths; /* optional; lets the caller add to them */
};

struct stale_step {
	const char *state_path, *stamp_path;
	const char *output, *depfile; /* NULL if the state file is unreadable */
	const char *reason;
	const char *changed_path; /* or the name of a variable, or NULL */
	bool has_no_depfile;
	bool needs_complete_run; /* see step/partial_run.h */
	bool is_visible;         /* the build tool would have started it without this check */
};

typedef VECTOR(struct stale_step) stale_steps;

bool check_build(struct arena *arena, const struct check_request *request, stale_steps *result,
                 struct error *error);
