/* One rerun of one step, inside a worker. */
#pragma once

#include "audit/collect/job.h"
#include "base/buffer.h"
#include "undo/undo.h"

/* A result is a sequence of entries: one of these letters, a string and a NUL. */
enum attempt_entry {
	ENTRY_READ = 'r',
	ENTRY_PROBED = 'p',
	ENTRY_ABSENT = 'a',
	ENTRY_UNDECLARED_OUTPUT = 'l',
	ENTRY_TOUCHED = 't',
	ENTRY_UNTOUCHED = 'u',

	ENTRY_FAILURE = 'F',
	ENTRY_FAILURE_OUTPUT = 'O',
	ENTRY_INCOMPLETE = 'I',
	ENTRY_INTERNAL_ERROR = 'T',
	ENTRY_NANOSECONDS = 'N',
	ENTRY_PEAK_KIB = 'M',
};

/* A terminating signal sets `*is_interrupted`. The step's changes are always rolled back. */
void attempt_job(const struct job *job, const struct change_listener *undo, struct buffer *result,
                 volatile bool *is_interrupted);
