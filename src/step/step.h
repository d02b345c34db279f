/* The step engine: runs or skips one command, and updates its outputs, state and depfile. */
#pragma once

#include "base/error.h"
#include "step/request.h"

/* As in a shell. */
enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

struct step_result {
	int wait_status; /* of the command; 0 after a skip */
	int start_errno; /* why it could not be started, or 0 */
	bool was_skipped;
	struct step_continuation
		continuation; /* for the recipe's next line; it has no `last_state_path` */
};

/* The result of a command that could not be started. */
static inline struct step_result step_result_from_errno(int start_errno)
{
	return (struct step_result){(start_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN) << 8,
	                            start_errno};
}

/* Returns false only for truedep's own failure. Unless the command succeeds, the step stays dirty.
 */
bool run_step(struct arena *arena, const struct step_request *request, struct step_result *result,
              struct error *error);

/* Whether a build tool with restat would start the step. Ignores `request->command`. */
bool step_is_triggered(struct arena *arena, const struct step_request *request);

/* Runs `command` without tracing it or recording anything. */
struct step_result run_untraced(const strings *command, char *const *environment);
