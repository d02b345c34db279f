/* Decides which paths are never dependencies. */
#pragma once

#include "base/vector.h"

/* Where truedep keeps the state of a build. */
#define STATE_DIRECTORY_NAME ".truedep"

/* Paths are absolute, with their directories resolved. */
struct path_filter {
	strings outputs; /* declared outputs and the depfile; a directory covers what is in it */
	strings ignored; /* absolute globs */
};

/* Whether `path` is an output, is ignored, or is a cache, a log or the like. */
bool path_filter_excludes(const struct path_filter *filter, const char *path);

/* Makes `glob`, relative to `directory`, absolute and extends it to everything below a match. */
char *path_filter_resolve_glob(struct arena *arena, const char *directory, const char *glob);

/* The same for the value of --ignore, where a glob without a slash matches in any directory. */
char *path_filter_resolve_option(struct arena *arena, const char *directory, const char *glob);

/* Whether `path` belongs to the system's packages, as anything in /usr/lib does. */
bool path_is_system(const char *path);

/* Whether `path` is in a hidden entry of `home` (or NULL) that does not hold the project. */
bool path_is_user_setting(const char *path, const char *home, const char *project_directory);
