#include "watch/verify.h"

#include "base/log.h"
#include "watch/open_monitor.h"

#include <signal.h>
#include <sys/wait.h>

/* Returns whether `trace` lacks any of `opened`. */
static bool report_missed_files(struct arena *arena, const struct trace *trace,
                                const strings *opened)
{
	struct map traced = {0};
	bool is_missed = false;

	/* A file that was only passed to stat() is also a dependency. */
	vector_each (access, &trace->accesses)
		if ((*access)->uses & ~USE_ABSENT || (*access)->noop_uses)
			map_add(arena, &traced, (*access)->path);
	vector_each (path, opened) {
		if (!map_get(&traced, *path)) {
			log_message("%s was opened, but is not in the trace", *path);
			is_missed = true;
		}
	}
	if (!is_missed)
		return false;
	if (trace->server)
		log_message("note: the command talked to %s, and a server's reads cannot be traced",
		            trace->server);
	log_message("note: inotify cannot tell who opened a file; it may have been an editor or an "
	            "indexer");
	log_message("help: if it was opened for the command, declare it with --input, or turn the "
	            "server off");
	return true;
}

/* A command that failed may not have read all of its inputs. */
static bool check_success(const struct trace *trace, const char *program, struct error *error)
{
	if (trace->start_errno)
		return error_set(error, "cannot run '%s': %s", program,
		                 strerror(trace->start_errno));
	if (WIFSIGNALED(trace->status))
		return error_set(error, "'%s' was ended by signal %d", program,
		                 WTERMSIG(trace->status));
	return !trace->status ||
	       error_set(error, "'%s' failed with status %d", program, WEXITSTATUS(trace->status));
}

enum exit_status verify_command(struct arena *arena, const struct trace_request *request,
                                strings roots, strings ignored, struct error *error)
{
	static struct open_monitor monitor; /* its arena lasts until the process exits */
	struct trace trace;

	monitor.ignored = ignored;
	if (!open_monitor_start(&monitor, &roots, error))
		return STATUS_INTERNAL_ERROR;

	bool is_traced = trace_command(arena, request, &trace, error);
	bool is_complete = open_monitor_stop(&monitor, error) && is_traced &&
	                   check_success(&trace, request->argv[0], error);

	if (trace.interruption)
		raise(trace.interruption);
	if (trace.incomplete)
		log_message("the trace is incomplete: %s", trace.incomplete);
	if (is_traced && report_missed_files(arena, &trace, &monitor.opened))
		return STATUS_FINDINGS;
	if (!is_complete)
		return STATUS_INTERNAL_ERROR;
	log_message("the trace has every file that was opened below the roots (%zu)",
	            monitor.opened.count);
	return STATUS_CLEAN;
}
