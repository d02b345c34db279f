/* Identifies the build in a directory, and loads its graph. */
#pragma once

#include "base/error.h"
#include "graph/build_system.h"

struct build {
	const char *directory; /* absolute and resolved */
	const struct build_system *system;
	const char *tool;               /* the build's own ninja or make */
	const char *main_file;          /* absolute */
	const char *source_directory;   /* as configured in CMake or Meson, or NULL */
	const char *original_directory; /* where the build was generated, or NULL */
	const char
		*configure_command; /* a shell line that makes CMake configure it again, or NULL */
	int tool_version;           /* 100 * major + minor; 0 if unknown */
	bool is_tool_checked, is_make;
	bool is_dedicated; /* a generated, out-of-source build directory */
};

/*
 * Fills `build` without running a program. If `directory` has no main file, returns false but still
 * fills `build`, for the tool that `build->is_make` selected on entry.
 */
bool build_identify(struct arena *arena, const char *directory, struct build *build,
                    struct error *error);

/* Like build_identify(), for a given `tool` and main `file`, which may be NULL or missing. */
struct build build_describe(struct arena *arena, const char *directory, bool is_make,
                            const char *tool, const char *file);

/* Sets `tool_version`. Returns false if that version is too old. */
bool build_check_tool_version(struct build *build, struct error *error);

/*
 * Reads the build into `graph`, which is new, and applies the build system's conventions. Only make
 * uses `arguments`. After a failure, `graph` is resolved and holds the steps that could be read.
 */
bool load_build(struct build *build, const strings *arguments, enum load_depth depth,
                struct graph *graph, struct error *error);

/* Returns the files that define a loaded graph, without depfiles, and sets their `is_makefile`. */
files build_list_files(const struct build *build, struct graph *graph);

/*
 * Whether `file` is configuration or state of any build system, since builds may be nested.
 * `build_path` is its path from the build directory, with a leading slash, or "" if it is outside.
 */
bool build_is_internal_file(const struct file *file, const char *build_path);

bool build_is_cmake(const char *directory);

/*
 * For a subdirectory of CMake's Makefiles, returns the top build directory and prepends arguments
 * that select the subdirectory to `targets`. Returns any other `directory` unchanged.
 */
const char *build_find_top_directory(struct arena *arena, const char *directory, strings *targets);
