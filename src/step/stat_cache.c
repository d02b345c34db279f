#include "step/stat_cache.h"

struct cached_stat *stat_cache_add(struct stat_cache *cache, const char *path, enum stat_use use)
{
	struct cached_stat *file = map_get(&cache->by_path[use], path);

	if (!file) {
		file = arena_new(cache->arena, struct cached_stat);
		*file = (struct cached_stat){.id = (uint32_t)cache->files.count,
		                             .use = use,
		                             .path = arena_strdup(cache->arena, path)};
		map_put(cache->arena, &cache->by_path[use], file->path, file);
		vector_push(cache->arena, &cache->files, file);
	}
	return file;
}

static struct stat_query get_stat_query(const void *files, size_t index)
{
	const struct cached_stat *file = ((struct cached_stat *const *)files)[index];

	return (struct stat_query){file->path, file->use == STAT_TARGET};
}

void stat_cache_load(struct stat_cache *cache)
{
	SCOPED_ARENA(scratch);

	if (cache->loaded_count == cache->files.count)
		return;

	struct stat_batch batch = {.arena = &scratch,
	                           .items = cache->files.items + cache->loaded_count,
	                           .item_count = cache->files.count - cache->loaded_count,
	                           .get_query = get_stat_query};

	for (; cache->loaded_count < cache->files.count; cache->loaded_count++) {
		struct cached_stat *file = cache->files.items[cache->loaded_count];

		file->stat = stat_batch_get_next(&batch);
		if (file->use == STAT_MODE)
			file->stat = (struct file_stat){.mode = file->stat.mode};
	}
}
