/* Converts system calls to events, for both the shim and the seccomp tracer. */
#pragma once

#include "intercept/at_path.h"

/* The `result` of a call that has not run yet. It is predicted from the file system. */
#define RESULT_PENDING (-4096L)

bool syscall_events_must_announce(const struct event_writer *writer, const struct call *call);

enum announcement {
	ANNOUNCEMENT_ACCEPTED,
	ANNOUNCEMENT_REFUSED, /* the listener could not back the file up, so the call must fail */
	ANNOUNCEMENT_UNDELIVERED,
};

enum announcement syscall_events_announce(struct event_writer *writer, const struct call *call);

/* Saves state that `call` will destroy: whether its file exists, or a symlink's target. */
void syscall_events_prepare(struct event_writer *writer, struct call *call);

/*
 * `result` is the return value, -errno or RESULT_PENDING. Log an exec or a chdir before it runs,
 * with the result of at_path_probe(). Returns false if an executed program cannot load the shim.
 */
bool syscall_events_log(struct event_writer *writer, struct call *call, long result);

/* Shim-only mode: marks the trace incomplete if a non-system library has inline system calls. */
void syscall_events_check_library(struct event_writer *writer, const char *path);
