/* Each file's producer and each step's prerequisites in a ninja build; see manifest_cache.h. */
#pragma once

#include "base/arena.h"

struct ninja_index {
	struct arena *arena;
	const struct index_header *header;
	const struct index_output *outputs;
	const uint32_t *edge_starts, *edges;
	bool has_check;   /* the step that makes the manifest runs `truedep check` */
	bool has_dyndeps; /* dyndep outputs are not indexed */
};

struct ninja_index_source {
	const char *directory, *manifest, *state_directory;
	bool is_read_only;
};

/* Rebuilds the index in the state directory if a manifest has changed. Returns false on failure. */
bool ninja_index_open(struct arena *arena, const struct ninja_index_source *source,
                      struct ninja_index *index);

/* Returns the id of the step that produces the resolved `path`, or -1. */
int64_t ninja_index_find_producer(const struct ninja_index *index, const char *path);

/* Returns, by step id, the transitive prerequisites of `step_id`, which may be -1. */
const bool *ninja_index_find_prerequisites(const struct ninja_index *index, int64_t step_id);
