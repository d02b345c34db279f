/* Runs a command under the shim and the seccomp tracer, and returns its file accesses. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "intercept/change_notice.h"
#include "trace/access.h"
#include "trace/inherited.h"

#include <sys/types.h>

/* Joins the traces of commands that run one after another, as the lines of a recipe do. */
struct trace_history {
	int64_t started_ns;   /* of the first command; 0 before that */
	struct buffer events; /* each is its kind, its flags and three terminated strings */
};

struct trace_request {
	char *const *argv;                 /* searched for in PATH, as by execvp() */
	char *const *environment;          /* NULL for this process's */
	const char *directory;             /* NULL for this process's */
	int streams[3];                    /* descriptors to become 0, 1 and 2; a 0 here inherits */
	bool shim_only;                    /* disables the seccomp tracer */
	const struct inherited *inherited; /* NULL to call inherited_find() */

	/* Optional: whether the inherited stdout is an output, which a restart must truncate. */
	bool (*is_stdout_captured)(void);

	/* Optional: notified before each change to a file. */
	const struct change_listener *change_listener;

	/* Optional: the trace includes these earlier commands, and this one is added to them. */
	struct trace_history *history;

	/* Optional: called during the run for some files read and directories listed. */
	void (*on_use)(const struct access *access, void *context);
	void *context;
};

struct trace {
	int status;             /* as from wait(); 126 or 127 if the command could not be started */
	int start_errno;        /* why it could not be started, or 0 */
	int interruption;       /* a termination signal received during the run, or 0 */
	bool orphaned;          /* the parent process exited during the run */
	const char *incomplete; /* why accesses may be missing, naming the program; or NULL */
	bool needs_privileges; /* it executed a set-id program, which works only with `shim_only` */
	bool has_unannounced_changes; /* the `change_listener` may have missed some */
	const char *jobserver_path;
	const char *server; /* a server connected to, except name services; or NULL */
	accesses accesses;  /* every path with a use, in order of first use */
	int64_t started;    /* in ns; a lower bound for the timestamps of changed files */
	double seconds;     /* wall-clock time */
	long peak_kib;      /* the maximum RSS of any one process */
	pid_t running_pid;  /* the command's PID until `status` is set, then 0 */
};

/*
 * Returns false only if tracing could not be set up; the command's own failure is in `status`.
 *
 * Set-id programs gain no privileges under the seccomp filter. A command that executes one is
 * killed, its new files are removed, and it is rerun with `shim_only`, unless its input is piped.
 *
 * This forwards signals to the command and reaps all children, so concurrent traces need one
 * process each. The command is killed if this process dies. Its daemons keep running.
 */
bool trace_command(struct arena *arena, const struct trace_request *request, struct trace *trace,
                   struct error *error);

/*
 * trace_command() in two steps, since the kernel may take milliseconds to free a command's memory.
 * The first step sets every field except `status` and `peak_kib`.
 */
bool trace_collect_accesses(struct arena *arena, const struct trace_request *request,
                            struct trace *trace, struct error *error);
void trace_wait_for_exit(struct trace *trace);

/* Whether this process is itself being traced. */
bool trace_is_nested(void);
