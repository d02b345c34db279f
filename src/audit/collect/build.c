/* Brings the build up to date, and loads it. */
#include "audit/collect/collect.h"

#include "base/log.h"
#include "base/subprocess.h"
#include "base/text.h"

#include <sys/wait.h>

enum {
	MAX_BUILDS = 5
};

static bool run_tool(struct audit *audit, const strings *arguments, bool is_first,
                     struct error *error)
{
	SCOPED_ARENA(scratch);
	SCOPED_DESCRIPTOR capture = capture_open();
	int output = is_first && audit->options.show_build ? STDERR_FILENO : capture;
	strings command = {0};

	/* Many makefiles are only ever run serially, and a race may be why a first try failed. */
	bool is_serial = !audit->build.system->is_generator &&
	                 ((audit->build.is_make && !audit->options.jobs) || audit->build_failure);

	vector_push(&scratch, &command, audit->build.tool);
	vector_push(&scratch, &command, audit->build.is_make ? "-k" : "-k0");
	vector_push(&scratch, &command,
	            arena_printf(&scratch, "-j%d", is_serial ? 1 : audit->jobs));
	vector_each (argument, arguments)
		vector_push(&scratch, &command, *argument);
	vector_push(&scratch, &command, NULL);

	int status = subprocess_run(&(struct subprocess){.argv = (char *const *)command.items,
	                                                 .directory = audit->directory,
	                                                 .output = output,
	                                                 .errors = output});

	if (status < 0)
		return error_system(error, "cannot run %s", audit->build.tool);
	if (WIFSIGNALED(status))
		return error_set(error, "%s was stopped: %s", audit->build.tool,
		                 strsignal(WTERMSIG(status)));
	audit->build_failure =
		status ? capture_tail(audit->arena, capture_take(&scratch, capture, NULL), 6)
		       : NULL;
	return true;
}

bool audit_load_goals(struct audit *audit, const strings *arguments, enum load_depth depth,
                      struct error *error)
{
	struct arena *arena =
		audit->graph ? audit->graph->arena : arena_new(audit->arena, struct arena);

	arena_free(arena);
	audit->has_all_readers = false;
	audit->graph = graph_create(arena, audit->directory);
	if (!load_build(&audit->build, arguments, depth, audit->graph, error) ||
	    !goals_find(audit, arguments, error))
		return false;
	if (depth == LOAD_ALL)
		audit_classify_steps(audit);
	return true;
}

/* Returns, by step id, whether the goals need the step. */
static const bool *find_needed_steps(struct arena *arena, const struct audit *audit)
{
	struct step_graph prerequisites = step_graph_from_build(
		arena, audit->graph, EDGES_DECLARED | EDGES_DISCOVERED | EDGES_VALIDATIONS);
	step_ids roots = {0};

	vector_each (goal, &audit->goals)
		if ((*goal)->producer)
			vector_push(arena, &roots, (*goal)->producer->id);
	return step_graph_find_reachable(arena, &prerequisites, &roots);
}

void audit_classify_steps(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	const struct graph *graph = audit->graph;

	/* A make graph has only the steps that its goals need. */
	const bool *is_needed = audit->build.is_make ? NULL : find_needed_steps(&scratch, audit);

	audit->clean_order = step_graph_from_build(graph->arena, graph, EDGES_DECLARED);
	audit->full_order = step_graph_from_build(
		graph->arena, graph, EDGES_DECLARED | EDGES_DISCOVERED | EDGES_BY_FILE);
	audit->steps = arena_array(graph->arena, struct step_analysis, graph->steps.count);
	vector_each (step, &graph->steps) {
		struct step_analysis *info = audit_get_step(audit, *step);

		info->role = role_classify(audit->build.system, audit->graph, *step);
		info->singleton = (steps){step, 1};
		info->in_scope = !is_needed || is_needed[(*step)->id];
	}
}

/* Sets `arguments` to the targets and options for the build tool. */
static bool choose_goals(struct audit *audit, strings *arguments, struct error *error)
{
	*arguments = audit->options.targets;
	audit->coverage_warnings.count = 0;

	/* The defaults of CMake and Meson have no maintenance targets. */
	if (audit->build.system->is_generator)
		return true;
	if (!audit_load_goals(audit, arguments, LOAD_TOP_LEVEL, error))
		return false;
	lock_directories(audit);
	*arguments = goals_get_arguments(audit);
	return arguments->count || !audit->coverage_warnings.count ||
	       error_set(error, "nothing to audit: the build's targets are %s",
	                 *audit->coverage_warnings.items);
}

bool audit_load_graph(struct audit *audit, struct error *error)
{
	strings arguments;

	return choose_goals(audit, &arguments, error) &&
	       audit_load_goals(audit, &arguments, LOAD_ALL, error);
}

bool audit_build_and_load(struct audit *audit, struct error *error)
{
	strings arguments;
	size_t dirty_count = SIZE_MAX;

	if (!choose_goals(audit, &arguments, error))
		return false;

	/* A race can fail a step or leave it dirty, so the result must recur in another build. */
	for (int builds = 0; builds < MAX_BUILDS; builds++) {
		size_t previous_count = dirty_count;

		if (!run_tool(audit, &arguments, !builds, error) ||
		    !audit_load_goals(audit, &arguments, LOAD_ALL, error))
			return false;
		dirty_count = dirty_reason_scan(audit) + (audit->build_failure != NULL);
		log_debug("audit: build %d left %zu steps dirty or failed", builds + 1,
		          dirty_count);
		if (!dirty_count || dirty_count >= previous_count)
			break;
	}

	const char *last_line = capture_tail(audit->arena, audit->build_failure ?: "", 1);

	/* ninja rejected the whole graph, as for a cycle, instead of failing in a step. */
	if (!audit->build.is_make && text_starts_with(last_line, "ninja: error: ") &&
	    !strstr(last_line, "no known rule"))
		return error_set(error, "%s", last_line);
	vector_each (warning, &audit->graph->coverage_warnings)
		vector_push(audit->arena, &audit->coverage_warnings, warning->description);
	return true;
}
