/* Forwards signals to the traced command. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <signal.h>

struct signals {
	int fd; /* a signalfd */
	sigset_t old_mask;
	struct sigaction old_child_action;
	pid_t sentinel_pid;
	char *sentinel_stack;
	int interruption; /* the last termination signal received, or 0 */
	bool to_group;    /* it was sent to the whole process group */
};

/* Blocks SIGCHLD and the forwarded signals, and makes this process a subreaper. */
bool signals_block(struct arena *arena, struct signals *signals, struct error *error);
void signals_restore(struct signals *signals);

/*
 * ninja signals a rule's whole process group, which siginfo does not reveal. Forwarding would
 * deliver the signal twice, and many tools skip their cleanup on a second one. So an idle sentinel
 * process joins the group: a signal that is also pending there was sent to the group.
 */
void signals_start_sentinel(struct signals *signals);

/* Reads one signal, and forwards it to `command` if needed. Returns whether it was SIGCHLD. */
bool signals_receive(struct signals *signals, pid_t command);

/* Call after the command exits. Forwards `interruption` to its remaining descendants. */
void signals_finish(struct signals *signals);
