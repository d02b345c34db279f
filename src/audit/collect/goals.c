/* Chooses the targets to build. Maintenance targets are excluded unless the user names them. */
#include "audit/collect/collect.h"

#include "base/buffer.h"

struct search {
	struct audit *audit;
	struct map seen;
	strings maintenance, targets;
};

/* Without a `default` statement, ninja builds every output that nothing uses. */
static void find_roots(struct audit *audit, nodes *roots)
{
	SCOPED_ARENA(scratch);
	struct step_graph declared = step_graph_from_build(&scratch, audit->graph, EDGES_DECLARED);

	vector_each (step, &audit->graph->steps)
		if (!declared.last_dependent[(*step)->id])
			vector_push(audit->arena, roots, step_get_output(*step));
}

bool goals_find(struct audit *audit, const strings *names, struct error *error)
{
	struct graph *graph = audit->graph;
	nodes *goals = &audit->goals;

	*goals = audit->build.is_make || !names->count ? graph->defaults : (nodes){0};
	if (audit->build.is_make)
		return true;
	vector_each (name, names) {
		size_t old_count = graph->nodes.count;
		struct node *node = graph_get_node(graph, *name, strlen(*name));

		if (graph->nodes.count > old_count)
			return error_set(error, "the build in %s has no target '%s'",
			                 audit->options.directory, *name);
		vector_push(audit->arena, goals, node);
	}
	if (!goals->count)
		find_roots(audit, goals);
	return true;
}

/* `test` may also be the name of a program or of a generated file. */
static bool writes_target_file(const struct audit *audit, const struct node *node)
{
	SCOPED_ARENA(scratch);
	enum step_role role = role_classify(audit->build.system, audit->graph, node->producer);

	if (node->producer->is_phony)
		return false;
	if (role == ROLE_COMPILE || role == ROLE_LINK)
		return true;
	vector_each (line, &node->producer->lines)
		if (strstr(*line, arena_printf(&scratch, "> %s", node->name)) ||
		    strstr(*line, arena_printf(&scratch, "-o %s", node->name)))
			return true;
	return S_ISREG(graph_stat_file(audit->graph, node->file)->mode) && node->file->size > 0;
}

/* An alias such as `test` often names a stamp file, whose step runs the command. */
static bool is_maintenance_target(const struct audit *audit, const struct node *node,
                                  bool in_maintenance)
{
	if (strings_contain(&audit->options.targets, node->name))
		return false;
	if (role_is_maintenance_name(node->name))
		return !writes_target_file(audit, node);
	return in_maintenance && role_could_be_stamp(node->name) &&
	       !writes_target_file(audit, node);
}

/* The inputs of a real file are never maintenance targets, so the search stops at files. */
static void visit_goal(struct search *search, const struct node *node, bool in_maintenance)
{
	struct audit *audit = search->audit;
	const struct step *step = node->producer;

	if (!step || !map_add(audit->arena, &search->seen, node->name))
		return;

	/* make shows no recipe for a file that is up to date. */
	bool is_current = audit->build.is_make && !step->is_phony &&
	                  S_ISREG(graph_stat_file(audit->graph, node->file)->mode);
	bool is_maintenance = is_maintenance_target(audit, node, in_maintenance),
	     is_alias = step_is_alias(step) && !is_current;

	if (is_maintenance)
		vector_push(audit->arena, &search->maintenance,
		            arena_strdup(audit->arena, node->name));
	else if (!is_alias)
		vector_push(audit->arena, &search->targets, arena_strdup(audit->arena, node->name));
	if (!is_maintenance && !is_alias &&
	    role_classify(audit->build.system, audit->graph, step) != ROLE_ACTION)
		return;

	size_t old_count = search->maintenance.count, end = search->targets.count;

	vector_each (input, &step->inputs)
		visit_goal(search, *input, is_maintenance && is_alias);
	vector_each (input, &step->order_only_inputs)
		visit_goal(search, *input, false);

	/* ninja cannot skip a prerequisite, so an action that needs one of those is excluded. */
	if (!is_maintenance && !is_alias && !audit->build.is_make &&
	    search->maintenance.count > old_count)
		search->targets.items[end - 1] = NULL;
}

strings goals_get_arguments(struct audit *audit)
{
	struct arena *arena = audit->arena;
	struct search search = {audit};
	struct buffer names = {.arena = arena};
	strings words = {0};

	vector_each (goal, &audit->goals)
		visit_goal(&search, *goal, false);
	if (!search.maintenance.count)
		return audit->options.targets;
	vector_each (name, &search.maintenance)
		buffer_printf(&names, "%s%s", names.length ? ", " : "", *name);
	vector_push(arena, &audit->coverage_warnings,
	            arena_printf(arena, "not run unless named: %s", names.data));
	if (audit->build.is_make) {
		vector_each (name, &search.maintenance)
			vector_push(arena, &words, arena_printf(arena, "--old-file=%s", *name));
		vector_each (word, &audit->options.targets)
			if (strchr(*word, '='))
				vector_push(arena, &words, *word);
		vector_each (goal, &audit->goals)
			vector_push(arena, &words, arena_strdup(arena, (*goal)->name));
	}
	vector_each (name, &search.targets)
		if (*name)
			vector_push(arena, &words, *name);
	return words;
}
