/*
 * The seccomp tracer. A filter sends a notification for each call of syscalls.def that the shim did
 * not make, and this process logs the call and lets it continue. It is not a sandbox.
 */
#pragma once

#include "intercept/event_writer.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>

struct seccomp_tracer {
	int listener; /* -1 if there is none */
	struct event_writer writer;
	uint32_t exec_count, nested_count; /* the log's values when `writer` was set up */
	uint64_t lowest_id, highest_id;    /* received so far; both 0 at first */
	uint64_t unreceived_count;         /* IDs between those two */
	_Atomic bool tracees_exited;
	bool has_thread;
	_Atomic bool should_stop;
	pthread_t thread;
	struct sigaction old_action; /* for STOP_THREAD_SIGNAL */
};

/* Installs the filter in this thread, and updates `header`. Returns the listener, or -1. */
int seccomp_tracer_install(struct log_header *header);

/* `command` has just executed the program `name`. */
void seccomp_tracer_start(struct seccomp_tracer *tracer, int listener, struct event_log *log,
                          pid_t command, const char *name);

/* Polls for the last tracee's exit, and for notifications unless the thread handles them. */
struct pollfd seccomp_tracer_get_pollfd(const struct seccomp_tracer *tracer);

void seccomp_tracer_handle_poll(struct seccomp_tracer *tracer, short events);

/* Tries to start a dedicated thread, which handles notifications with lower latency. */
void seccomp_tracer_start_thread(struct seccomp_tracer *tracer);

/* Stop and join the thread before closing the log. */
void seccomp_tracer_stop_thread(struct seccomp_tracer *tracer);
void seccomp_tracer_join_thread(struct seccomp_tracer *tracer);

/* Closes the listener. Calls would then fail, so a detached process serves any daemons. */
void seccomp_tracer_finish(struct seccomp_tracer *tracer);
