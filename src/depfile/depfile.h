/* Writes the depfile of one step. docs/depfiles.md explains each format. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#define DEPFILE_FORMATS "ninja|cmake|make"
enum depfile_format {
	DEPFILE_NINJA,
	DEPFILE_CMAKE,
	DEPFILE_MAKE,
	DEPFILE_NONE /* the build file does not mention truedep; see driver/build/build.h */
};

/* For ninja and CMake, a dirty depfile ends with this missing file in the state directory. */
#define DEPFILE_DIRTY_NAME "always-dirty"

/* ninja's deps log holds 512 KiB for a step, at 4 bytes a name. A longer depfile must be dirty. */
enum {
	DEPFILE_MAX_NINJA_ENTRIES = 131000
};

/* The hidden truedep command that a depfile for make runs. */
#define DEPFILE_CHECK_COMMAND "make-check"

enum entry_kind {
	ENTRY_FILE,
	ENTRY_DIRECTORY,
	ENTRY_PREREQUISITE, /* declared in the build file, so it is not written */
};

/* The strings come last, as step/state.c requires. They are not necessarily UTF-8. */
struct depfile_entry {
	int64_t mtime_ns; /* at the step's last run or skip */
	uint8_t kind;
	bool is_omitted : 1;  /* from the depfile, and left to `truedep check` */
	bool is_executed : 1; /* so one of make's built-in rules may be meant to link it */
	const char *path;     /* absolute */
	const char *name;     /* as the build file would name it, unescaped */
};

typedef VECTOR(struct depfile_entry) depfile_entries;

struct depfile {
	enum depfile_format format;
	const char *target;
	const char *target_path; /* absolute; needed only for make */
	depfile_entries entries;
	bool is_dirty; /* the step must start in the next build, whatever changes */

	/* The state directory, which holds symlinks to paths that the format cannot escape. */
	const char *state_directory, *state_directory_name;

	/* For ninja: its directory, if absolute names also get a relative alias; or NULL. */
	const char *alias_base;

	/* The name of a file in the state directory. The step is dirty while that is missing. */
	const char *stamp_name;

	/* Only for make: */
	const char *program_path;
	const char *group_name;         /* selects the steps that one make process checks */
	const char *partial_state_name; /* of the state file, if the step may process only `$?` */
};

/* Replaces `path` atomically, unless it already has the right content. */
bool depfile_write(const struct depfile *depfile, const char *path, struct error *error);
