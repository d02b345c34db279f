/*
 * A dependency graph of steps, and reachability in it.
 *
 * Queries run in batches of 64 target sets, with one mask bit each. A batch costs one pass in
 * topological order, instead of one search per query.
 */
#pragma once

#include "graph/graph.h"

typedef VECTOR(uint32_t) step_ids;

/* `prerequisites` and `last_dependent` are indexed by step id. */
struct step_graph {
	size_t count;
	step_ids *prerequisites;
	uint32_t *order;          /* topological, except for cycles; set by step_graph_sort() */
	uint32_t *last_dependent; /* 1 + the id of the latest edge's source; 0 if there is none */
};

struct step_graph step_graph_create(struct arena *arena, size_t step_count);

/* `prerequisite` may be NULL. The edges of one `step` must be added consecutively. */
void step_graph_add_edge(struct arena *arena, struct step_graph *step_graph,
                         const struct step *step, const struct step *prerequisite);

void step_graph_sort(struct arena *arena, struct step_graph *step_graph);

enum step_edges {
	EDGES_DECLARED = 1 << 0,   /* to the producer of each declared input's node */
	EDGES_DISCOVERED = 1 << 1, /* likewise for the inputs in depfiles */
	EDGES_BY_FILE = 1 << 2,    /* also to the producer of each such node's file */
	EDGES_VALIDATIONS = 1 << 3,
};

/* Returns the sorted graph for `edges`, a mask of `enum step_edges`. */
struct step_graph step_graph_from_build(struct arena *arena, const struct graph *graph,
                                        unsigned edges);

/* Returns, by step id, whether a step is in `roots` or is a transitive prerequisite of one. */
bool *step_graph_find_reachable(struct arena *arena, const struct step_graph *step_graph,
                                const step_ids *roots);

/* Returns, by step id, whether a step is in `roots` or is a transitive dependent of one. */
bool *step_graph_find_dependents(struct arena *arena, const struct step_graph *step_graph,
                                 const step_ids *roots);

/* ORs the masks of each step's transitive prerequisites into its own. */
void step_graph_propagate_masks(const struct step_graph *step_graph, uint64_t *masks);

/* Whether `step` is in `targets`, or is a transitive dependent of one. */
struct reachability_query {
	const struct step *step;
	const steps *targets; /* queries with the same pointer share a mask bit */
	bool *is_reachable;   /* set to true, or left unchanged */
};

typedef VECTOR(struct reachability_query) reachability_queries;

/* Evaluates and clears `queries`. */
void step_graph_run_queries(const struct step_graph *step_graph, reachability_queries *queries);
