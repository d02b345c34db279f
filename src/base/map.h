/* A hash table from strings to pointers. A zeroed map is empty. */
#pragma once

#include "base/arena.h"

struct map_entry {
	const char *key; /* NULL in a free slot */
	void *value;
	uint32_t hash, length;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

/* Return NULL if `key` is absent. */
void *map_get(const struct map *map, const char *key);
void *map_get_bytes(const struct map *map, const char *key, size_t length);

/* Inserts or replaces. `key` is not copied, and must outlive `map`. */
void map_put(struct arena *arena, struct map *map, const char *key, void *value);

/* Empties `map` and releases its pages. */
void map_discard(struct map *map);

/* Set insertion. Returns false if `key` was already present. */
bool map_add(struct arena *arena, struct map *map, const char *key);
