/* The state file of a step: what its last run used and produced. It is a cache. */
#pragma once

#include "config/environment.h"
#include "depfile/depfile.h"
#include "deps/manifest.h"
#include "step/request.h"

/* The file's first bytes. The last one is the format's version. */
#define STATE_MAGIC "truedep4"

struct step_state {
	uint64_t command_hash;
	uint64_t salt;       /* of the hashes in `variables` */
	int64_t started_ns;  /* when the last run or skip began */
	int64_t finished_ns; /* an output with a later mtime was written by something else */
	int64_t duration_ns, peak_kib; /* of the last run's command */
	int64_t dirty_from_ns;    /* ninja may still start the step for an mtime at or after this */
	int64_t fixed_mtime_ns;   /* of the oldest output whose mtime truedep does not set, or 0 */
	uint8_t repeat_count;     /* see convergence.h */
	bool has_check : 1;       /* `truedep check` runs before each build */
	bool has_no_baseline : 1; /* no check has recorded the environment of its last run */
	bool has_no_depfile : 1;  /* so only `truedep build` can make the build tool start it */
	bool is_configure : 1;    /* it regenerates the build files */
	bool has_failed : 1;
	bool is_unrepeatable : 1; /* see driver/build/failures.h */
	bool was_skipped : 1;
	bool needs_privileges : 1; /* it executes a set-id program; see trace.h */
	bool kept_outputs : 1;     /* it failed and was rolled back; see fallback.h */

	const char *command; /* as a shell line; NULL if there is no state */
	const char *working_directory, *state_directory;
	const char *reason;             /* why it last ran or was skipped */
	const char *dirty_reason;       /* why it must run again whatever changes, or NULL */
	const char *unskippable_reason; /* why the manifest cannot determine its result, or NULL */
	const char *complete_command;   /* see partial_run.h; or NULL */
	const char *repeated_path;      /* see convergence.h; or NULL */

	const char *failed_path; /* the last new path that a failed run used; or NULL */
	const char *target_name; /* see `struct step_rule`; or NULL */

	struct manifest manifest;
	depfile_entries entries;
	struct environment_policy policy;
	variables variables;           /* at the last run */
	strings listed_paths;          /* the entries of the listings in the build tree */
	strings dropped_paths;         /* see convergence.h */
	parent_targets parent_targets; /* see `struct step_rule` */
	strings recipe;                /* see `struct step_rule` */
};

/* `output` is the step's first output, absolute and resolved. */
char *state_get_path(struct arena *arena, const char *state_directory, const char *output);

/* Each state file has an empty stamp file, which the depfile names. Removing it starts the step. */
char *state_get_stamp_path(struct arena *arena, const char *state_path);

bool state_is_file_path(const char *path);

/* Returns the paths of all state files in `state_directory`. */
strings state_list_files(struct arena *arena, const char *state_directory);

/* Returns false, with `state` zeroed, if the file is missing, damaged or of another version. */
bool state_load(struct arena *arena, const char *path, struct step_state *state);

/* Finds the state of the step that declares `output`, in a state directory at or above `directory`.
 */
bool state_find(struct arena *arena, const char *directory, const char *output,
                struct step_state *state);

/* `state` borrows from `bytes`, which must be aligned to 8, and may not be parsed again. */
bool state_parse(struct arena *arena, const char *bytes, size_t size, struct step_state *state);

/* Replaces the file atomically. */
bool state_save(const struct step_state *state, const char *path, struct error *error);

/* Writes over the existing file, which is faster. If that is interrupted, the checksum fails. */
bool state_overwrite(const struct step_state *state, const char *path, struct error *error);
