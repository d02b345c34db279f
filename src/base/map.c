#include "base/map.h"

#include "base/digest.h"

/* Linear probing: returns the entry for `key`, or the free slot for it. */
static struct map_entry *find_slot(const struct map *map, const char *key, size_t length,
                                   uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->key || (entry->hash == hash && entry->length == length &&
		                    !memcmp(entry->key, key, length)))
			return entry;
	}
}

void map_discard(struct map *map)
{
	arena_discard(map->entries, map->capacity * sizeof *map->entries);
	*map = (struct map){0};
}

static void grow_table(struct arena *arena, struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = arena_array(arena, struct map_entry, map->capacity);
	for (size_t i = 0; i < old.capacity; i++) {
		const struct map_entry *entry = &old.entries[i];

		if (entry->key)
			*find_slot(map, entry->key, entry->length, entry->hash) = *entry;
	}
	map_discard(&old);
}

void *map_get_bytes(const struct map *map, const char *key, size_t length)
{
	return map->count ? find_slot(map, key, length, (uint32_t)XXH3_64bits(key, length))->value
	                  : NULL;
}

void *map_get(const struct map *map, const char *key)
{
	return map_get_bytes(map, key, strlen(key));
}

void map_put(struct arena *arena, struct map *map, const char *key, void *value)
{
	if (map->count >= map->capacity / 4 * 3)
		grow_table(arena, map);

	size_t length = strlen(key);
	uint32_t hash = (uint32_t)XXH3_64bits(key, length);
	struct map_entry *entry = find_slot(map, key, length, hash);

	map->count += !entry->key;
	*entry = (struct map_entry){key, value, hash, (uint32_t)length};
}

bool map_add(struct arena *arena, struct map *map, const char *key)
{
	size_t old_count = map->count;

	map_put(arena, map, key, (void *)key);
	return map->count > old_count;
}
