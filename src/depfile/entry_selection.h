/*
 * Chooses the paths in a depfile, and the dependencies that must never start a step.
 *
 * A depfile lists the files that were used, and `truedep check` covers all other changes. In a
 * build without the check, directories stand in for those: a directory's mtime changes when an
 * absent file appears, a listing or symlink changes, or an older file replaces an input. Volatile
 * directories, which the build or the whole machine keeps changing, are left out.
 */
#pragma once

#include "base/map.h"
#include "depfile/depfile.h"
#include "deps/classify.h"

struct selection_request {
	const char *working_directory;
	const char *build_directory;     /* a build tree without sources, or NULL */
	const char *user_directories[2]; /* $HOME and $TMPDIR; either may be NULL */
	strings outputs;
	struct map own_outputs; /* undeclared outputs of earlier runs */
	bool has_restat;        /* starting the step needlessly rebuilds nothing downstream */
	bool has_check;
};

struct selected_access {
	enum entry_kind kind;
	const struct access *access;
};

struct selection {
	VECTOR(struct selected_access) list; /* the files are in the order of `deps` */
	struct map volatile_paths; /* listings, metadata and temporary files that start no step */
	const char
		*volatile_directory; /* one that is in `list` because it holds sources, or NULL */
};

struct selection depfile_select_entries(struct arena *arena, const struct deps *deps,
                                        const struct selection_request *request);
