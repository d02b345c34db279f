/*
 * A process that reruns one step at a time under the tracer, and rolls back its changes. It has its
 * own session, so that it can still roll back if the audit's process group is killed.
 */
#pragma once

#include "audit/collect/job.h"
#include "undo/undo.h"

struct outcome {
	files read, probed, absent;
	files undeclared_outputs;
	files touched;   /* written or removed at any time, with the declared outputs */
	files untouched; /* declared outputs that it left as they were */

	const char *failure, *failure_output, *incomplete;
	const char *internal_error; /* the worker itself failed, which ends the audit */
	double seconds;
	long peak_kib;
	bool is_stored; /* see stored_trace.h */
};

struct worker {
	pid_t pid;
	int channel; /* readable when its step has ended */
	int results;
	struct change_listener undo;
};

/* `siblings` are the workers started before, whose channels this one must not hold open. */
bool worker_start(struct audit *audit, const struct undo_server *undo, struct worker *siblings,
                  int index, struct error *error);

/* `job` must have been created before the worker was forked. */
void worker_send(const struct worker *worker, const struct job *job);

/* Returns false if the worker has died. */
bool worker_receive(struct audit *audit, const struct worker *worker, struct outcome *outcome);

/* Terminates `worker`, and waits until it has rolled back any running step. */
void worker_stop(const struct worker *worker);
