/* The paths that the steps of a build write or delete, loaded when they are first needed. */
#pragma once

#include "base/map.h"
#include "graph/index.h"

/* Set the fields before `is_loaded`. The caller may add to `written`. */
struct built_paths {
	struct arena *arena;
	const char *state_directory;
	bool is_read_only;

	bool is_loaded, has_index;
	struct map written, deleted;
	struct ninja_index index;
};

/* The `is_built` callback of a checker. */
bool built_paths_contain(void *built_paths, const char *path, bool is_deleted);
