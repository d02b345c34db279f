/*
 * Calls stat() for a list of paths, ahead of a caller that takes the results in order. Those calls
 * are most of the cost of a skip. In batches they share directory lookups and use several threads.
 */
#pragma once

#include "base/arena.h"
#include "base/file_stat.h"

struct stat_query {
	const char *path;
	bool follows_symlink;
};

/* Set the first four fields. `items` may not move while results are taken. */
struct stat_batch {
	struct arena *arena;
	const void *items;
	size_t item_count;
	struct stat_query (*get_query)(const void *items, size_t index);

	struct file_stat *results; /* for the items from `start` to `end` */
	size_t start, end, next;
	_Atomic size_t unclaimed; /* the first item that no thread has started */
};

struct file_stat stat_batch_get_next(struct stat_batch *batch);
