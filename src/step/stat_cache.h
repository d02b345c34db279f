/* The current status of files, so that a check calls stat() once for each, however many steps use
 * it. */
#pragma once

#include "base/map.h"
#include "base/stat_batch.h"
#include "base/vector.h"

enum stat_use {
	STAT_LINK,   /* all fields of lstat() */
	STAT_TARGET, /* all fields of stat() */
	STAT_MODE,   /* only the mode from lstat(); the other fields are zero */
	STAT_USE_COUNT,
};

struct cached_stat {
	struct file_stat stat;
	uint32_t id; /* its index in `files` */
	uint32_t use;
	const char *path;
};

typedef VECTOR(struct cached_stat *) cached_stats;

struct stat_cache {
	struct arena *arena;
	struct map by_path[STAT_USE_COUNT];
	cached_stats files;
	size_t loaded_count;
};

/* The result's `stat` is valid after the next stat_cache_load(). */
struct cached_stat *stat_cache_add(struct stat_cache *cache, const char *path, enum stat_use use);

/* Reads the status of the files that were added since the last call. */
void stat_cache_load(struct stat_cache *cache);
