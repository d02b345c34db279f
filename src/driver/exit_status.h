#pragma once

#include "base/error.h"
#include "step/step.h"

enum {
	EXIT_OWN_FAILURE = 125 /* truedep failed, and not the command that it wraps */
};

/* Returns the command's exit status, or dies of its signal. Fills `error` if it did not start. */
int propagate_exit_status(struct step_result result, const char *program, struct error *error);
