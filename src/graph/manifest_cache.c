/*
 * The file is in this machine's byte order:
 *
 *   header | data | the manifests' paths, each terminated
 */
#include "graph/manifest_cache.h"

#include "base/atomic_file.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/file_stat.h"
#include "base/path.h"

#include <sys/file.h>
#include <sys/mman.h>

struct header {
	uint64_t manifests_hash; /* of the format, and of their paths and stat() results */
	uint64_t data_hash, data_size, paths_size;
};

static uint64_t hash_manifests(const struct manifest_cache *cache, const char *paths, size_t size)
{
	uint64_t hash = XXH3_64bits_withSeed(paths, size, cache->format);

	for (const char *path = paths; path < paths + size; path += strlen(path) + 1) {
		const struct file_stat status = file_stat_get_target(path);

		hash = XXH3_64bits_withSeed(&status, sizeof status, hash);
	}
	return hash;
}

/* The file stays mapped until the process exits. */
static const struct header *map_file(const struct manifest_cache *cache)
{
	SCOPED_DESCRIPTOR fd = open(cache->path, O_RDONLY | O_CLOEXEC);
	const size_t size = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END);
	struct header *header = size > sizeof *header
	                                ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
	                                : MAP_FAILED;

	if (header == MAP_FAILED)
		return NULL;

	const char *data = (const char *)(header + 1), *end = (const char *)header + size;

	if (header->data_size < size - sizeof *header &&
	    header->paths_size == size - sizeof *header - header->data_size && !end[-1] &&
	    !strcmp(data + header->data_size, cache->manifest_path) &&
	    hash_manifests(cache, data + header->data_size, header->paths_size) ==
	            header->manifests_hash &&
	    (!cache->verifies_data || XXH3_64bits(data, header->data_size) == header->data_hash))
		return header;
	munmap(header, size);
	return NULL;
}

static const struct header *compute_file(struct arena *arena, const struct manifest_cache *cache)
{
	SCOPED_ARENA(scratch);
	struct buffer data = {.arena = &scratch}, paths = {.arena = &scratch},
		      contents = {.arena = arena};
	strings manifest_paths = {0};
	struct error unused;

	if (!cache->compute(&data, &manifest_paths, cache->context))
		return NULL;
	vector_each (path, &manifest_paths)
		buffer_add(&paths, *path, strlen(*path) + 1);

	const struct header header = {hash_manifests(cache, paths.data, paths.length),
	                              XXH3_64bits(data.data, data.length), data.length,
	                              paths.length};

	buffer_add(&contents, &header, sizeof header);
	buffer_add(&contents, data.data, data.length);
	buffer_add(&contents, paths.data, paths.length);
	if (!cache->is_read_only)
		atomic_file_write(cache->path, contents.data, contents.length, &unused);
	return (const struct header *)contents.data;
}

const void *manifest_cache_open(struct arena *arena, const struct manifest_cache *cache,
                                size_t *size)
{
	const struct header *header = map_file(cache);

	if (!header) {
		/* The lock lets only one of several concurrent steps parse the manifest. */
		SCOPED_DESCRIPTOR lock = open(path_get_directory(arena, cache->path),
		                              O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		flock(lock, LOCK_EX);
		header = map_file(cache) ?: compute_file(arena, cache);
	}
	*size = header ? header->data_size : 0;
	return header ? header + 1 : NULL;
}
