/*
 * The file is a cache, in this machine's layout:
 *
 *   header | stored_file... | words | terminated paths
 *
 * The words of a step are its result, the ID of its state file, a count, and that many file IDs.
 */
#include "driver/summary.h"

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/file.h"
#include "step/state.h"

enum {
	STEP_HEADER_WORDS = 3
};

struct header {
	uint64_t checksum; /* of the rest of the file, seeded with its format */
	uint32_t file_count, word_count;
};

struct stored_file {
	struct file_stat stat;
	uint64_t use;
};

static uint64_t compute_checksum(const char *bytes, size_t size)
{
	const size_t start = offsetof(struct header, file_count);

	return XXH3_64bits_withSeed(bytes + start, size - start,
	                            XXH3_64bits(STATE_MAGIC, sizeof STATE_MAGIC));
}

/* Returns whether each file has changed, by ID; or NULL if the list is invalid. */
static const bool *compare_files(struct arena *arena, const struct stored_file *files, size_t count,
                                 const char *paths, const char *end, struct stat_cache *cache)
{
	bool *has_changed = arena_array(arena, bool, count);

	for (size_t id = 0; id < count; id++, paths += strlen(paths) + 1)
		if (paths >= end || files[id].use >= STAT_USE_COUNT ||
		    stat_cache_add(cache, paths, (enum stat_use)files[id].use)->id != id)
			return NULL;
	stat_cache_load(cache);
	for (size_t id = 0; id < count; id++)
		has_changed[id] = !file_stat_equal(&files[id].stat, &cache->files.items[id]->stat);
	return has_changed;
}

struct map summary_load(struct arena *arena, const char *path, struct stat_cache *cache)
{
	struct map results = {0};
	size_t size;
	const char *bytes = file_read(arena, path, INT32_MAX, &size);
	const struct header *header = (const struct header *)bytes;

	if (!bytes || size < sizeof *header || header->checksum != compute_checksum(bytes, size) ||
	    size < sizeof *header + header->file_count * sizeof(struct stored_file) +
	                    header->word_count * sizeof(uint32_t))
		return results;

	const struct stored_file *files = (const struct stored_file *)(header + 1);
	const uint32_t *step = (const uint32_t *)(files + header->file_count),
		       *end = step + header->word_count;
	const bool *has_changed = compare_files(arena, files, header->file_count, (const char *)end,
	                                        bytes + size, cache);

	for (; has_changed && end - step >= STEP_HEADER_WORDS &&
	       step[2] <= end - step - STEP_HEADER_WORDS;
	     step += STEP_HEADER_WORDS + step[2]) {
		bool is_valid = step[1] < header->file_count && !has_changed[step[1]];

		for (const uint32_t *id = step + STEP_HEADER_WORDS;
		     is_valid && id < step + STEP_HEADER_WORDS + step[2]; id++)
			is_valid = *id < header->file_count && !has_changed[*id];
		if (is_valid)
			map_put(arena, &results, cache->files.items[step[1]]->path,
			        (void *)(uintptr_t)step[0]);
	}
	return results;
}

void summary_add_step(struct summary_writer *writer, enum summary_result result,
                      const struct cached_stat *state_file, const cached_stats *files)
{
	vector_push(writer->arena, &writer->words, result);
	vector_push(writer->arena, &writer->words, state_file->id);
	vector_push(writer->arena, &writer->words, (uint32_t)files->count);
	vector_each (file, files)
		vector_push(writer->arena, &writer->words, (*file)->id);
}

void summary_save(const struct summary_writer *writer, const char *path,
                  const struct stat_cache *cache)
{
	struct header header = {.file_count = (uint32_t)cache->files.count,
	                        .word_count = (uint32_t)writer->words.count};
	struct buffer contents = {.arena = writer->arena};
	struct error unused;

	buffer_add(&contents, &header, sizeof header);
	vector_each (file, &cache->files)
		buffer_add(&contents, &(struct stored_file){(*file)->stat, (*file)->use},
		           sizeof(struct stored_file));
	if (writer->words.count)
		buffer_add(&contents, writer->words.items, writer->words.count * sizeof(uint32_t));
	vector_each (file, &cache->files)
		buffer_add(&contents, (*file)->path, strlen((*file)->path) + 1);
	header.checksum = compute_checksum(contents.data, contents.length);
	memcpy(contents.data, &header, sizeof header);
	atomic_file_write(path, contents.data, contents.length, &unused);
}
