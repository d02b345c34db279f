/*
 * Records for which goals every built step is known to have a state. Only make can list its steps,
 * which is slow. So it is asked again only when something else has added or removed a file in a
 * directory that holds outputs.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct output_directory {
	const char *path;
	int64_t mtime_ns;
	uint64_t listing_hash;
};

/* Stands for the arguments of a build. */
struct coverage_key {
	uint64_t hash;
	int64_t known_until_ns; /* each of its steps that was built before this has a state */
	bool is_current;        /* and nothing else has built one since */
};

struct coverage {
	struct arena *arena;
	const char *path, *root;
	VECTOR(struct coverage_key) keys;
	VECTOR(struct output_directory) directories;
	struct map directory_paths;
	bool has_changed;
};

/* No key is current if a directory has other entries than at coverage_save(). */
struct coverage coverage_load(struct arena *arena, const char *root, const char *state_directory);

/* Finds or adds the key for `words`. The pointer is valid until the next call. */
struct coverage_key *coverage_get_key(struct coverage *coverage, const strings *words);
void coverage_drop_keys(struct coverage *coverage);

/* Adds the directory of `output`, and those above it up to the root. */
void coverage_add_output(struct coverage *coverage, const char *output);

/* Accepts the current entries of each directory. A failure only costs time. */
void coverage_save(struct coverage *coverage);
