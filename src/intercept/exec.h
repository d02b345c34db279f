/* Executes a program with the tracing variables in its environment. */
#pragma once

#include "intercept/event_writer.h"

/* A logged execveat() that is safe after vfork(). Returns -ECANCELED if a restart is pending. */
long exec_traced(struct event_writer *writer, struct at_path program, char *const argv[],
                 char *const environment[], int flags);

/* Re-executes this program with `tunable` added to GLIBC_TUNABLES. */
void exec_self(const struct event_writer *writer, char *const argv[], char *const environment[],
               const char *tunable);

/* Makes a system call for the command, bypassing the filter if `writer` will log the call. */
static inline long exec_syscall(const struct event_writer *writer, long number,
                                const long arguments[static 5])
{
	const long *a = arguments;

	/* In shim-only mode, any filter belongs to an outer trace that must see the call. */
	if (event_writer_is_active(writer) && writer->log->header->has_seccomp)
		return bypass_syscall_number(number, a[0], a[1], a[2], a[3], a[4]);
	return arch_syscall(number, a[0], a[1], a[2], a[3], a[4], 0);
}
