#include "step/cycles.h"

#include "base/log.h"
#include "base/path.h"
#include "graph/cmake/target_rules.h"
#include "graph/index.h"
#include "graph/ninja/ninja.h"
#include "graph/reachability.h"

struct candidates {
	strings paths;
	size_t file_count; /* the leading paths are new depfile entries; the rest are absent */
};

/* A directory outside the working directory may get a relative alias, which ninja would match. */
static bool may_have_producer(const struct step_plan *plan, const struct depfile_entry *entry)
{
	return !path_is_system(entry->path) &&
	       (entry->kind == ENTRY_FILE || !path_below(entry->path, plan->working_directory));
}

static struct candidates find_candidates(struct arena *arena, const struct step_plan *plan,
                                         const struct step_state *state)
{
	struct map known = {0};
	struct candidates result = {0};

	vector_each (entry, &plan->last.entries)
		map_add(arena, &known, entry->path);
	vector_each (path, &plan->request->prerequisites)
		map_add(arena, &known, *path);
	vector_each (input, &plan->options.inputs)
		map_add(arena, &known, plan_resolve_path(arena, plan, *input));
	vector_ensure_capacity(arena, &result.paths, state->entries.count);
	vector_each (entry, &state->entries)
		if (may_have_producer(plan, entry) && !map_get(&known, entry->path))
			vector_push(arena, &result.paths, entry->path);
	result.file_count = result.paths.count;
	/* The check would rerun the step once a later step has created such a path. */
	vector_each (dependency, &state->manifest.dependencies)
		if (state->has_check && dependency->kind == DEPENDENCY_ABSENT &&
		    dependency->program &&
		    path_below(dependency->path, plan->path_style.build_tree))
			vector_push(arena, &result.paths, dependency->path);
	return result;
}

/* False if each candidate is a source or the output of a prerequisite, as nearly all are. */
static bool may_have_ninja_cycle(struct arena *arena, const struct step_plan *plan,
                                 const struct build_file *file, const struct candidates *candidates)
{
	const bool *is_prerequisite = NULL;
	struct ninja_index index;

	if (!ninja_index_open(arena,
	                      &(struct ninja_index_source){file->directory, file->name,
	                                                   plan->state_directory},
	                      &index))
		return true;
	vector_each (path, &candidates->paths) {
		const int64_t producer_id = ninja_index_find_producer(&index, *path);

		if (producer_id >= 0 && !is_prerequisite)
			is_prerequisite = ninja_index_find_prerequisites(
				&index, ninja_index_find_producer(&index, plan->outputs.items[0]));
		if (producer_id >= 0 ? !is_prerequisite[producer_id]
		                     : index.has_dyndeps && path_below(*path, file->directory))
			return true;
	}
	return false;
}

/* Before a step's first run, no later step can have written among the sources. */
static bool may_have_make_cycle(const struct step_plan *plan, const struct build_file *file,
                                const struct candidates *candidates)
{
	for (size_t i = 0; i < candidates->file_count; i++)
		if (plan->last.command || path_below(candidates->paths.items[i], file->directory))
			return true;
	return false;
}

/* Returns NULL if none of `candidates` can create a cycle. */
static struct graph *load_graph(struct arena *arena, const struct step_plan *plan,
                                bool was_built_before, const struct candidates *candidates)
{
	struct build_file file;
	struct error unused;

	if (!candidates->paths.count || !plan->request->caller.find_build_file(arena, &file) ||
	    !(file.is_cmake_makefile ? may_have_make_cycle(plan, &file, candidates)
	                             : may_have_ninja_cycle(arena, plan, &file, candidates)))
		return NULL;

	struct graph *graph = graph_create(arena, file.directory);

	if (file.is_cmake_makefile)
		cmake_read_target_rules(graph, file.name, plan->outputs.items[0]);
	else if (!ninja_read_manifest(graph, file.name, &unused))
		return NULL;
	else if (was_built_before)
		ninja_read_state(graph, &unused);
	graph_resolve(graph);
	return graph;
}

void cycles_remove_entries(const struct step_plan *plan, bool was_built_before,
                           struct step_state *state)
{
	SCOPED_ARENA(scratch);
	depfile_entries *entries = &state->entries;
	struct map removed = {0};

	if (plan->options.format == DEPFILE_MAKE)
		return;

	const struct candidates candidates = find_candidates(&scratch, plan, state);
	struct graph *graph = load_graph(&scratch, plan, was_built_before, &candidates);
	step_ids own_ids = {0};
	size_t kept_count = 0;

	if (!graph)
		return;
	vector_each (output, &plan->outputs) {
		const struct step *producer = graph_get_resolved_file(graph, *output)->producer;

		if (producer)
			vector_push(&scratch, &own_ids, producer->id);
	}

	const struct step_graph step_graph = step_graph_from_build(
		&scratch, graph, EDGES_DECLARED | EDGES_DISCOVERED | EDGES_BY_FILE);
	const bool *is_dependent = step_graph_find_dependents(&scratch, &step_graph, &own_ids);

	vector_each (path, &candidates.paths) {
		const struct step *producer =
			graph_get_file(graph, graph->directory, *path)->producer;

		if (producer && is_dependent[producer->id]) {
			log_debug("%s: not in the depfile: it would create a cycle", *path);
			map_add(&scratch, &removed, *path);
		}
	}
	vector_each (entry, entries)
		if (!map_get(&removed, entry->path))
			entries->items[kept_count++] = *entry;
	entries->count = kept_count;
	vector_each (dependency, &state->manifest.dependencies)
		if (map_get(&removed, dependency->path))
			dependency->is_unchecked = true;
}
