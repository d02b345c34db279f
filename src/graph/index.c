/*
 * The data is:
 *
 *   header | outputs, sorted by hash | edge_starts[step_count + 1] | edges
 */
#include "graph/index.h"

#include "base/digest.h"
#include "base/path.h"
#include "graph/manifest_cache.h"
#include "graph/ninja/ninja.h"
#include "graph/reachability.h"

static const uint64_t FORMAT = 0x3378646e69647274;

struct index_header {
	uint32_t output_count, step_count, edge_count;
	uint16_t has_dyndeps, has_check;
};

struct index_output {
	uint64_t path_hash, step_id;
};

static uint64_t hash_path(const char *path)
{
	return XXH3_64bits(path, strlen(path));
}

static int compare_outputs(const void *a, const void *b)
{
	uint64_t left = ((const struct index_output *)a)->path_hash,
		 right = ((const struct index_output *)b)->path_hash;

	return (left > right) - (left < right);
}

/* Whether ninja runs `truedep check` to bring the manifest up to date. */
static bool runs_check(struct graph *graph)
{
	const struct step *producer =
		graph_get_file(graph, "/", graph->manifest_paths.items[0])->producer;

	return producer && producer->lines.count &&
	       strstr(producer->lines.items[0], "truedep check");
}

static bool compute_index(struct buffer *data, strings *manifest_paths, const void *context)
{
	const struct ninja_index_source *source = context;
	struct arena *arena = data->arena;
	struct graph *graph = graph_create(arena, source->directory);
	VECTOR(struct index_output) outputs = {0};
	step_ids edge_starts = {0}, edges = {0};

	strings dyndeps = {0};
	struct error unused;

	if (!ninja_read_manifest(graph, source->manifest, &unused) ||
	    !ninja_evaluate(graph, &dyndeps, &unused))
		return false;
	vector_each (file, &graph->files)
		if ((*file)->producer)
			vector_push(arena, &outputs,
			            (struct index_output){hash_path((*file)->path),
			                                  (*file)->producer->id});
	vector_sort(&outputs, compare_outputs);

	const struct step_graph step_graph = step_graph_from_build(arena, graph, EDGES_DECLARED);

	for (size_t i = 0; i < step_graph.count; i++) {
		vector_push(arena, &edge_starts, (uint32_t)edges.count);
		vector_each (id, &step_graph.prerequisites[i])
			vector_push(arena, &edges, *id);
	}
	vector_push(arena, &edge_starts, (uint32_t)edges.count);
	*manifest_paths = graph->manifest_paths;

	const struct index_header header = {

		.output_count = (uint32_t)outputs.count,
		.step_count = (uint32_t)graph->steps.count,
		.edge_count = (uint32_t)edges.count,

		.has_dyndeps = dyndeps.count > 0,
		.has_check = runs_check(graph),
	};

	buffer_add(data, &header, sizeof header);
	vector_each (output, &outputs)
		buffer_add(data, output, sizeof *output);
	buffer_add(data, edge_starts.items, edge_starts.count * sizeof(uint32_t));
	vector_each (edge, &edges)
		buffer_add(data, edge, sizeof *edge);
	return true;
}

bool ninja_index_open(struct arena *arena, const struct ninja_index_source *source,
                      struct ninja_index *index)
{
	const struct manifest_cache cache = {
		.path = path_join(arena, source->state_directory, "ninja-index"),
		.manifest_path = path_join(arena, source->directory, source->manifest),
		.format = FORMAT,
		.is_read_only = source->is_read_only,
		.compute = compute_index,
		.context = source,
	};
	size_t size;
	const struct index_header *header = manifest_cache_open(arena, &cache, &size);

	if (size < sizeof *header ||
	    size != sizeof *header + header->output_count * sizeof(struct index_output) +
	                    ((uint64_t)header->step_count + 1 + header->edge_count) *
	                            sizeof(uint32_t))
		return false;
	index->arena = arena;
	index->header = header;
	index->outputs = (const struct index_output *)(header + 1);
	index->edge_starts = (const uint32_t *)(index->outputs + header->output_count);
	index->edges = index->edge_starts + header->step_count + 1;
	index->has_dyndeps = header->has_dyndeps;
	index->has_check = header->has_check;
	return true;
}

int64_t ninja_index_find_producer(const struct ninja_index *index, const char *path)
{
	const struct index_output key = {.path_hash = hash_path(path)};
	const struct index_output *output = bsearch(
		&key, index->outputs, index->header->output_count, sizeof key, compare_outputs);

	return output && output->step_id < index->header->step_count ? (int64_t)output->step_id
	                                                             : -1;
}

const bool *ninja_index_find_prerequisites(const struct ninja_index *index, int64_t step_id)
{
	const struct index_header *header = index->header;
	struct step_graph step_graph = step_graph_create(index->arena, header->step_count);

	for (size_t i = 0; i < header->step_count; i++) {
		const uint32_t start = index->edge_starts[i], end = index->edge_starts[i + 1];

		if (start <= end && end <= header->edge_count)
			step_graph.prerequisites[i] =
				(step_ids){(uint32_t *)index->edges + start, end - start};
	}
	return step_graph_find_reachable(index->arena, &step_graph,
	                                 step_id < 0 ? &(step_ids){0}
	                                             : &step_graph.prerequisites[step_id]);
}
