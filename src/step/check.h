/* Decides before a build whether a step is stale. Each file is examined once for all steps. */
#pragma once

#include "step/stat_cache.h"
#include "step/variables.h"

/* The file in the state directory that has the environment of the last check. */
#define CHECK_BASELINE_NAME "environment"

struct checker {
	struct arena *arena;
	char *const *environment;
	bool is_other_user; /* than the owner of the state directory, so no variable counts */
	struct variable_search changed_variables; /* since the last check */
	strings compared_names; /* those of them that the default policy does not ignore */

	/* Whether a step of the build writes or deletes `path`. Called only if a listing or output
	 * changed. */
	bool (*is_built)(void *context, const char *path, bool is_deleted);
	void *context;

	struct stat_cache stats;
	struct digest_cache digests;
};

struct check_result {
	struct manifest_change change; /* `path` is NULL if the step is up to date */
	bool is_visible;  /* the step's depfile shows the build tool that it is stale */
	bool should_save; /* the state was refreshed, which will save time in the next check */
};

/* Returns the files whose status determines the result of check_step(), given the same variables.
 */
cached_stats check_list_files(struct checker *checker, struct arena *arena,
                              const struct step_state *state);

/* Whether something else than the step has written its first output, whose status is `current`. */
bool check_was_rewritten(const struct step_state *state, const struct file_stat *current);

/* `files` is from check_list_files(). */
struct check_result check_step(struct checker *checker, struct step_state *state,
                               const cached_stats *files);

/* Names the steps that one make process checks. */
const char *check_get_group_name(struct arena *arena, const char *state_directory,
                                 const char *working_directory);
