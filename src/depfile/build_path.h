/*
 * Names a file as the build file does. A build tool matches paths as text, so a generated input
 * under another name loses the edge to its producer, and the step lags one build behind.
 */
#pragma once

#include "depfile/depfile.h"
#include "trace/access.h"

struct path_style {
	const char *working_directory;
	const char *build_tree; /* the build directory, or else the working directory */
	const char *
		build_tree_name; /* the build file's absolute name for it, maybe through symlinks */
	bool has_relative_outputs; /* the build file names outputs relative to `working_directory`
	                            */
	bool requires_absolute; /* the reader resolves relative names against another directory */
};

/* Completes `style` from the name by which the build file gave the output at `target_path`. */
void build_path_detect_style(struct arena *arena, struct path_style *style, const char *target,
                             const char *target_path);

/* Names an absolute, normalized `path`. */
const char *build_path_format(struct arena *arena, const struct path_style *style, const char *path,
                              bool prefers_relative);

struct input_names {
	const char *items[3];
	size_t count;
};

/* Returns every name under which the build file may know `input`, starting with its real path. */
struct input_names build_path_get_input_names(struct arena *arena, const struct path_style *style,
                                              const struct access *input);
