#include "graph/reachability.h"

struct step_graph step_graph_create(struct arena *arena, size_t step_count)
{
	return (struct step_graph){step_count, arena_array(arena, step_ids, step_count),
	                           arena_array(arena, uint32_t, step_count),
	                           arena_array(arena, uint32_t, step_count)};
}

void step_graph_add_edge(struct arena *arena, struct step_graph *step_graph,
                         const struct step *step, const struct step *prerequisite)
{
	if (!prerequisite || prerequisite == step ||
	    step_graph->last_dependent[prerequisite->id] == step->id + 1)
		return;
	step_graph->last_dependent[prerequisite->id] = step->id + 1;
	vector_push(arena, &step_graph->prerequisites[step->id], prerequisite->id);
}

void step_graph_sort(struct arena *arena, struct step_graph *step_graph)
{
	/* By step id: 0 if unvisited, else 1 plus the index of its next prerequisite. */
	uint32_t *cursors = arena_array(arena, uint32_t, step_graph->count);
	uint32_t *stack = arena_array(arena, uint32_t, step_graph->count);
	size_t depth = 0, sorted_count = 0;

	for (uint32_t root = 0; root < step_graph->count; root++) {
		if (!cursors[root])
			cursors[stack[depth++] = root] = 1;
		while (depth) {
			uint32_t step = stack[depth - 1];
			const step_ids *prerequisites = &step_graph->prerequisites[step];

			if (cursors[step] > prerequisites->count) {
				step_graph->order[sorted_count++] = stack[--depth];
				continue;
			}

			uint32_t prerequisite = prerequisites->items[cursors[step]++ - 1];

			if (!cursors[prerequisite])
				cursors[stack[depth++] = prerequisite] = 1;
		}
	}
}

struct step_graph step_graph_from_build(struct arena *arena, const struct graph *graph,
                                        unsigned edges)
{
	struct step_graph result = step_graph_create(arena, graph->steps.count);

	vector_each (item, &graph->steps) {
		struct step *step = *item;
		const struct {
			nodes list;
			unsigned kind;
		} sources[] = {
			{step->inputs, EDGES_DECLARED},
			{step->order_only_inputs, EDGES_DECLARED},
			{{&step->after, step->after != NULL}, EDGES_DECLARED},
			{step->discovered,
		         step->discovered_early ? EDGES_DECLARED : EDGES_DISCOVERED},
			{step->validations, EDGES_VALIDATIONS},
		};

		for (size_t i = 0; i < COUNT(sources); i++) {
			if (!(edges & sources[i].kind))
				continue;
			vector_each (node, &sources[i].list) {
				step_graph_add_edge(arena, &result, step, (*node)->producer);
				if (edges & EDGES_BY_FILE)
					step_graph_add_edge(arena, &result, step,
					                    (*node)->file->producer);
			}
		}
	}
	step_graph_sort(arena, &result);
	return result;
}

bool *step_graph_find_reachable(struct arena *arena, const struct step_graph *step_graph,
                                const step_ids *roots)
{
	bool *is_reachable = arena_array(arena, bool, step_graph->count);
	step_ids pending = {0};

	for (const step_ids *next = roots; next;
	     next = pending.count ? &step_graph->prerequisites[pending.items[--pending.count]]
	                          : NULL) {
		vector_each (id, next) {
			if (*id < step_graph->count && !is_reachable[*id]) {
				is_reachable[*id] = true;
				vector_push(arena, &pending, *id);
			}
		}
	}
	return is_reachable;
}

bool *step_graph_find_dependents(struct arena *arena, const struct step_graph *step_graph,
                                 const step_ids *roots)
{
	struct step_graph reversed = step_graph_create(arena, step_graph->count);

	for (uint32_t id = 0; id < step_graph->count; id++)
		vector_each (prerequisite, &step_graph->prerequisites[id])
			vector_push(arena, &reversed.prerequisites[*prerequisite], id);
	return step_graph_find_reachable(arena, &reversed, roots);
}

void step_graph_propagate_masks(const struct step_graph *step_graph, uint64_t *masks)
{
	for (size_t i = 0; i < step_graph->count; i++) {
		const step_ids *prerequisites = &step_graph->prerequisites[step_graph->order[i]];
		uint64_t mask = 0;

		vector_each (id, prerequisites)
			mask |= masks[*id];
		masks[step_graph->order[i]] |= mask;
	}
}

static int compare_targets(const void *a, const void *b)
{
	uintptr_t left = (uintptr_t)((const struct reachability_query *)a)->targets;
	uintptr_t right = (uintptr_t)((const struct reachability_query *)b)->targets;

	return (left > right) - (left < right);
}

/* Evaluates and removes the queries whose first target is the step or a direct prerequisite. */
static void run_direct_queries(const struct step_graph *step_graph, reachability_queries *queries)
{
	enum {
		MAX_SCANNED_EDGES = 64
	};
	size_t pending_count = 0;

	vector_each (query, queries) {
		const step_ids *prerequisites = &step_graph->prerequisites[query->step->id];
		const struct step *first = query->targets->count ? query->targets->items[0] : NULL;

		*query->is_reachable |= first == query->step;
		for (size_t i = 0; first && i < prerequisites->count && i < MAX_SCANNED_EDGES; i++)
			*query->is_reachable |= prerequisites->items[i] == first->id;
		if (first && !*query->is_reachable)
			queries->items[pending_count++] = *query;
	}
	queries->count = pending_count;
}

void step_graph_run_queries(const struct step_graph *step_graph, reachability_queries *queries)
{
	SCOPED_ARENA(scratch);
	uint64_t *masks = arena_array(&scratch, uint64_t, step_graph->count);

	run_direct_queries(step_graph, queries);
	vector_sort(queries, compare_targets);

	uint64_t *bits = arena_array(&scratch, uint64_t, queries->count);

	for (size_t start = 0, end = 0; start < queries->count; start = end) {
		memset(masks, 0, step_graph->count * sizeof *masks);
		for (uint64_t bit = 1; bit && end < queries->count; bit <<= 1) {
			const steps *targets = queries->items[end].targets;

			vector_each (step, targets)
				masks[(*step)->id] |= bit;
			while (end < queries->count && queries->items[end].targets == targets)
				bits[end++] = bit;
		}
		step_graph_propagate_masks(step_graph, masks);
		for (size_t i = start; i < end; i++)
			*queries->items[i].is_reachable |=
				(masks[queries->items[i].step->id] & bits[i]) != 0;
	}
	queries->count = 0;
}
