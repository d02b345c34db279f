#include "watch/plan.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "deps/content.h"
#include "graph/reachability.h"

struct plan plan_create(struct arena *arena, const char *directory, strings targets)
{
	directory = build_find_top_directory(arena, directory, &targets);
	return (struct plan){directory, targets};
}

bool plan_identify_build(struct plan *plan, struct error *error)
{
	const bool was_identified = plan->build.tool;
	struct error identify_error;

	arena_free(&plan->arena);
	*plan = (struct plan){plan->directory, plan->targets, .build.is_make = plan->build.is_make};

	/* The build file may be missing temporarily, as when switching git branches. */
	return build_identify(&plan->arena, plan->directory, &plan->build, &identify_error) ||
	       (was_identified && !access(plan->directory, F_OK)) ||
	       error_set(error, "%s", identify_error.message);
}

/* Without goals, or with one that cannot be looked up such as `main.c^`, every step is needed. */
static steps find_needed_ninja_steps(struct plan *plan)
{
	SCOPED_ARENA(scratch);
	struct graph *graph = plan->graph;
	nodes goals = plan->targets.count ? (nodes){0} : graph->defaults;
	struct node *manifest = map_get(&graph->node_names, "build.ninja");
	step_ids roots = {0};
	steps needed = {0};

	vector_each (target, &plan->targets) {
		struct node *node = map_get(&graph->node_names, path_normalize(&scratch, *target));

		if (node)
			vector_push(&scratch, &goals, node);
		else if (!*plan->read_error.message && !text_ends_with(*target, "^") &&
		         **target != '-')
			plan->unknown_target = *target;
	}
	if (!goals.count || goals.count < plan->targets.count || *plan->read_error.message)
		return graph->steps;
	if (manifest && manifest->producer)
		vector_push(&scratch, &roots, manifest->producer->id);
	vector_each (goal, &goals)
		if ((*goal)->producer)
			vector_push(&scratch, &roots, (*goal)->producer->id);

	const struct step_graph step_graph = step_graph_from_build(
		&scratch, graph, EDGES_DECLARED | EDGES_DISCOVERED | EDGES_VALIDATIONS);
	const bool *is_needed = step_graph_find_reachable(&scratch, &step_graph, &roots);

	vector_each (step, &graph->steps)
		if (is_needed[(*step)->id])
			vector_push(&plan->arena, &needed, *step);
	return needed;
}

static uint64_t hash_file(const char *path)
{
	const struct file_stat status = file_stat_get_target(path);

	return content_hash(path, &status);
}

static uint64_t compute_fingerprint(const struct plan *plan)
{
	uint64_t sum = 0;

	vector_each (file, &plan->graph->files)
		if ((*file)->is_makefile)
			sum = sum * 31 + hash_file((*file)->path);
	vector_each (step, &plan->needed)
		if ((*step)->depfile)
			sum = sum * 31 + hash_file((*step)->depfile);
	return sum;
}

bool plan_read_graph(struct plan *plan, struct error *error)
{
	if (!plan_identify_build(plan, error))
		return false;
	plan->read_time_ns = clock_get_ns(CLOCK_REALTIME_COARSE);

	struct graph *graph = plan->graph = graph_create(&plan->arena, plan->directory);

	if (load_build(&plan->build, &plan->targets, LOAD_ALL, graph, &plan->read_error) &&
	    plan->build.is_make && graph->coverage_warnings.count)
		error_format(&plan->read_error, false, "%s: %s",
		             graph->coverage_warnings.items->description,
		             graph->coverage_warnings.items->tool_output);
	plan->build_files = build_list_files(&plan->build, graph);
	plan->needed = plan->build.is_make ? graph->steps : find_needed_ninja_steps(plan);
	plan->fingerprint = plan->build.is_make ? compute_fingerprint(plan) : 0;
	return true;
}

bool plan_is_current(const struct plan *plan)
{
	return plan->build.is_make && plan->graph && !*plan->read_error.message &&
	       compute_fingerprint(plan) == plan->fingerprint;
}
