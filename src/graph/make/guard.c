#include "graph/make/guard.h"

#include "base/path.h"
#include "deps/classify.h"
#include "trace/trace.h"

#include <fcntl.h>
#include <signal.h>

bool make_guard_start(struct make_guard *guard, struct graph *graph, struct error *error)
{
	/* make closes files immediately, so concurrent user edits need no backup. */
	struct undo_options options = {
		.state_directory = path_join(graph->arena, graph->directory, STATE_DIRECTORY_NAME),
		.disposable_directory = "/",
	};

	vector_push(graph->arena, &options.roots, graph->directory);
	*guard = (struct make_guard){.graph = graph};
	return undo_start_server(&guard->undo, &options, error);
}

int make_guard_run(struct make_guard *guard, const struct subprocess *process)
{
	SCOPED_ARENA(scratch);
	SCOPED_DESCRIPTOR null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	struct arena *arena = guard->graph->arena;
	const struct trace_request request = {
		.argv = process->argv,
		.environment = process->environment,
		.directory = process->directory,
		.streams = {null_fd, process->output, process->errors},
		.inherited = &(struct inherited){.has_piped_input = false},
		.change_listener = &guard->undo.listener,
	};
	struct trace trace;
	struct error error;

	if (!trace_command(&scratch, &request, &trace, &error))
		return -1;
	if (trace.interruption) {
		undo_stop_server(&guard->undo);
		raise(trace.interruption);
	}
	vector_each (access, &trace.accesses)
		if ((*access)->uses & (USE_WRITE | USE_DELETE) || (*access)->noop_uses)
			vector_push(arena, &guard->changed_paths,
			            arena_strdup(arena, (*access)->path));
	errno = trace.start_errno;
	return trace.start_errno ? -1 : trace.status;
}

static struct map find_outputs(struct arena *arena, const struct graph *graph)
{
	struct map paths = {0};

	vector_each (step, &graph->steps)
		vector_each (output, &(*step)->outputs)
			if ((*step)->has_recipe && !(*step)->is_phony &&
			    !(*output)->file->is_makefile)
				map_add(arena, &paths, (*output)->file->path);
	return paths;
}

bool make_guard_finish(struct make_guard *guard, struct error *error)
{
	SCOPED_ARENA(scratch);
	const struct change_listener *listener = &guard->undo.listener;
	const struct map outputs = find_outputs(&scratch, guard->graph);
	bool succeeded = true;

	strings_sort_unique(&guard->changed_paths);
	vector_each (path, &guard->changed_paths) {
		mode_t mode = file_lstat(*path).st_mode;

		if (map_get(&outputs, *path) && !S_ISDIR(mode))
			continue;
		succeeded = succeeded && undo_send_request(listener, UNDO_KEEP, *path, NULL, error);
		if (S_ISREG(mode))
			graph_get_resolved_file(guard->graph, *path)->is_expansion = true;
	}
	succeeded = succeeded && undo_send_request(listener, UNDO_ROLL_BACK, NULL, NULL, error);
	undo_stop_server(&guard->undo);
	return succeeded;
}
