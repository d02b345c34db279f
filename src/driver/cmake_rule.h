/*
 * What the CMake package knows of one custom command. TruedepRule.cmake writes it to a file of
 * lines `NAME VALUE`, in which most values are CMake lists and most names may be repeated.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* A file that the command was declared to depend on. */
struct cmake_dependency {
	const char *path;
	int64_t mtime_ns; /* 0 if it is missing */
	bool is_direct;   /* under Makefiles: make compares it with the output, not with the trigger
	                   */
};

/* Paths are absolute, in the form that CMake uses. */
struct cmake_rule {
	const char *path, *depfile, *target;
	const char *top_directory, *top_source, *working_directory;
	const char *build_directory; /* NULL if the sources are inside the build tree */
	strings outputs, byproducts;
	VECTOR(struct cmake_dependency) dependencies;
	bool is_symbolic; /* an output is no file, so there is nothing to keep up to date */

	bool has_check;
	const char *own_depfile;  /* the command's DEPFILE, or NULL */
	const char *depfile_base; /* for the relative paths in that */

	/* Only under Ninja: an added first output, if a depfile cannot name the real one; or NULL.
	 */
	const char *target_alias;

	/* Only under Makefiles: */
	const char *trigger;       /* the target of the depfile and DEPENDS; see cmake_trigger.h */
	strings programs;          /* for each COMMAND: a list to replace its first word, or "" */
	bool has_implicit_depends; /* it has IMPLICIT_DEPENDS */
	bool keeps_old_entries;    /* this CMake keeps every entry that a depfile ever had */
};

bool cmake_rule_load(struct arena *arena, const char *path, struct cmake_rule *rule,
                     struct error *error);

/*
 * Copies the depfile to `path` with the names that ninja uses. That is the work of `cmake -E
 * cmake_transform_depfile`, which takes longer to start than many generators take to run.
 */
bool cmake_rule_transform_depfile(struct arena *arena, const struct cmake_rule *rule,
                                  const char *path, struct error *error);

/* Returns the inputs in `own_depfile`, if there is one. */
strings cmake_rule_read_own_depfile(struct arena *arena, const struct cmake_rule *rule);

/* The depfile's text, or NULL with errno set. */
const char *cmake_rule_read_depfile(struct arena *arena, const struct cmake_rule *rule);

/* The elements of a CMake list, without the empty ones. */
strings cmake_split_list(struct arena *arena, const char *list);

/* Follows symlinks. Returns 0 only if `path` is missing. */
int64_t cmake_get_mtime_ns(const char *path);
