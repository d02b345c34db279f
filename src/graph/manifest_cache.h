/*
 * A file of data that is derived from ninja manifests, and valid until one of them changes. Parsing
 * a large manifest is slower than most generators, so one process parses it and all others map
 * this.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

struct manifest_cache {
	const char *path;
	const char *manifest_path; /* absolute */
	uint64_t format;           /* changes with the layout of the data */
	bool is_read_only;         /* missing data is computed, but not saved */

	bool verifies_data; /* which takes time in proportion to its size */

	/* Fills `data`, and lists the manifests that it read, starting with `manifest_path`. */
	bool (*compute)(struct buffer *data, strings *manifest_paths, const void *context);
	const void *context;
};

/* Returns the data, aligned to 8 bytes and valid as long as `arena`; or NULL on failure. */
const void *manifest_cache_open(struct arena *arena, const struct manifest_cache *cache,
                                size_t *size);
