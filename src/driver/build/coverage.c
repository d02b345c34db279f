/* The file has a terminated string "TIME HASH IS_CURRENT" for each key, and "MTIME HASH PATH" for
 * each directory. */
#include "driver/build/coverage.h"

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/file_stat.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>

enum {
	MAX_KEY_COUNT = 64
};

/* Leaves out hidden files and editors' backups. */
static uint64_t hash_listing(const char *directory)
{
	SCOPED_ARENA(scratch);
	const strings names = file_list_directory(&scratch, directory);
	uint64_t hash = 0;

	vector_each (name, &names)
		if (!strchr(".#", **name) && !text_ends_with(*name, "~") &&
		    strcmp(*name, "__pycache__") != 0)
			hash = XXH3_64bits_withSeed(*name, strlen(*name), hash);
	return hash;
}

/* Returns whether any directory has other entries. */
static bool refresh_directories(struct coverage *coverage)
{
	bool has_other_entries = false;

	vector_each (directory, &coverage->directories) {
		const struct output_directory old = *directory;

		directory->mtime_ns = file_stat_get_target(old.path).mtime_ns;
		if (directory->mtime_ns == old.mtime_ns)
			continue;
		directory->listing_hash = hash_listing(old.path);
		has_other_entries |= directory->listing_hash != old.listing_hash;
		coverage->has_changed = true;
	}
	return has_other_entries;
}

static bool add_directory(struct coverage *coverage, struct output_directory directory)
{
	if (!map_add(coverage->arena, &coverage->directory_paths, directory.path))
		return false;
	vector_push(coverage->arena, &coverage->directories, directory);
	return true;
}

struct coverage coverage_load(struct arena *arena, const char *root, const char *state_directory)
{
	struct coverage coverage = {arena, path_join(arena, state_directory, "coverage"), root};
	size_t size;
	const char *text = file_read(arena, coverage.path, INT32_MAX, &size);

	for (const char *record = text; text && record < text + size;
	     record += strlen(record) + 1) {
		char *rest;
		const int64_t mtime_ns = strtoll(record, &rest, 10);
		const uint64_t hash = strtoull(rest, &rest, 16);

		if (text_starts_with(rest, " /"))
			add_directory(&coverage,
			              (struct output_directory){rest + 1, mtime_ns, hash});
		else
			vector_push(arena, &coverage.keys,
			            (struct coverage_key){hash, mtime_ns, !strcmp(rest, " 1")});
	}
	if (refresh_directories(&coverage))
		vector_each (key, &coverage.keys)
			key->is_current = false;
	return coverage;
}

struct coverage_key *coverage_get_key(struct coverage *coverage, const strings *words)
{
	uint64_t hash = 0;

	vector_each (word, words)
		hash = XXH3_64bits_withSeed(*word, strlen(*word) + 1, hash);
	vector_each (key, &coverage->keys)
		if (key->hash == hash)
			return key;
	if (coverage->keys.count >= MAX_KEY_COUNT)
		coverage_drop_keys(coverage);
	vector_push(coverage->arena, &coverage->keys, (struct coverage_key){hash});
	return &coverage->keys.items[coverage->keys.count - 1];
}

void coverage_drop_keys(struct coverage *coverage)
{
	coverage->has_changed |= coverage->keys.count;
	coverage->keys.count = 0;
}

void coverage_add_output(struct coverage *coverage, const char *output)
{
	const char *directory = path_get_directory(coverage->arena, output);

	coverage->has_changed = true;

	while (add_directory(coverage, (struct output_directory){directory, -1}) &&
	       strcmp(directory, coverage->root) != 0 && path_below(directory, coverage->root))
		directory = path_get_directory(coverage->arena, directory);
}

void coverage_save(struct coverage *coverage)
{
	struct buffer text = {.arena = coverage->arena};
	struct error unused;

	refresh_directories(coverage);
	if (!coverage->has_changed)
		return;
	vector_each (key, &coverage->keys)
		buffer_printf(&text, "%" PRId64 " %" PRIx64 " %d%c",
		              key->is_current ? clock_get_ns(CLOCK_REALTIME_COARSE)
		                              : key->known_until_ns,
		              key->hash, key->is_current, '\0');
	vector_each (directory, &coverage->directories)
		buffer_printf(&text, "%" PRId64 " %" PRIx64 " %s%c", directory->mtime_ns,
		              directory->listing_hash, directory->path, '\0');
	atomic_file_write(coverage->path, buffer_text(&text), text.length, &unused);
	coverage->has_changed = false;
}
