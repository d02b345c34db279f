/* Starts the command with the seccomp filter and the shim. */
#pragma once

#include "intercept/event_writer.h"
#include "trace/trace.h"

#include <signal.h>

struct launch {
	const struct trace_request *request;
	struct event_writer *writer;
	bool use_seccomp;
	const sigset_t *signal_mask;          /* the command's initial mask */
	const struct sigaction *child_action; /* and its action for SIGCHLD */

	/* Results */
	pid_t pid;
	int listener;    /* -1 if there is no new filter */
	int start_errno; /* if not 0, the process has exited with 126 or 127 */
};

/* Returns after the exec. Returns false if no process could be created. */
bool launch_command(struct arena *arena, struct launch *launch, struct error *error);
