/* Creates a pass, runs its tool, and maintains the environment that connects processes to it. */
#pragma once

#include "driver/build/tree.h"
#include "step/step.h"

#define BUILD_INPUTS_VARIABLE BUILD_RULE_PREFIX "INPUTS"
#define BUILD_NEWER_INPUTS_VARIABLE BUILD_RULE_PREFIX "NEWER_INPUTS"
/* For a sub-make: the targets of the recipes that started it, one on each line. */
#define BUILD_PARENTS_VARIABLE BUILD_RULE_PREFIX "PARENTS"

/* A target that make must take for older than the start of the pass. */
struct forced_target {
	const char *directory, *name;
};

/* How a pass makes its tool start the stale steps, without changing a file. */
struct pass_overrides {
	VECTOR(struct mtime_override) mtimes;
	VECTOR(struct forced_target) forced_targets;
};

struct pass {
	struct build_pass *shared;
	const char *path; /* of `shared` */
	size_t size;
	int fds[3]; /* held open for other processes, or -1 */
};

bool pass_create(struct arena *arena, const struct build_tree *tree,
                 const struct pass_overrides *overrides, struct pass *pass, struct error *error);
void pass_destroy(struct pass *pass);

/* Runs `program` in `pass`, and forwards signals. A terminating one sets `*was_interrupted`. */
struct step_result pass_run_tool(struct arena *arena, const struct pass *pass, const char *program,
                                 const strings *argv, bool *was_interrupted);

struct build_tree pass_get_tree(struct arena *arena, const struct build_pass *pass);

/* These change this process's environment. `path` is that of `pass`. */
void pass_enter_environment(struct arena *arena, const struct build_pass *pass, const char *path);
void pass_leave_environment(struct arena *arena, const struct build_pass *pass);

/* Keeps the first warning of a pass, which `truedep build` prints at its end. */
void pass_set_warning(struct build_pass *pass, const char *message);
