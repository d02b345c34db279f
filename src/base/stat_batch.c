#include "base/stat_batch.h"

#include "base/file.h"
#include "base/path.h"
#include "base/thread.h"

#include <assert.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

enum {
	/* Batches grow, so that a caller that stops early has wasted little. */
	MIN_BATCH_SIZE = 32,
	GROWTH_FACTOR = 4,
	MAX_BATCH_SIZE = 32768,
	MIN_SIBLING_COUNT = 4, /* with fewer, opening their directory costs more than it saves */
	CHUNK_SIZE = 512,      /* takes several times as long as starting a thread */
	MAX_WORKER_COUNT = 7,
};

/* Handles item `start` and those that follow it in the same directory. Returns the next index. */
static size_t stat_siblings(struct stat_batch *batch, size_t start, size_t limit)
{
	const char *first = batch->get_query(batch->items, start).path;
	size_t length = (size_t)(path_get_name(first) - first), end = start + 1;
	SCOPED_DESCRIPTOR directory_fd = -1;
	char directory[PATH_MAX];

	for (; end < limit; end++) {
		const char *path = batch->get_query(batch->items, end).path;

		if (strncmp(path, first, length) != 0 || !path[length] ||
		    strchr(path + length, '/'))
			break;
	}
	if (end - start >= MIN_SIBLING_COUNT && length < sizeof directory && first[length]) {
		*(char *)mempcpy(directory, first, length) = '\0';
		directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	for (size_t i = start; i < end; i++) {
		const struct stat_query query = batch->get_query(batch->items, i);

		batch->results[i - batch->start] =
			directory_fd < 0
				? file_stat_get_at(AT_FDCWD, query.path, query.follows_symlink)
				: file_stat_get_at(directory_fd, query.path + length,
		                                   query.follows_symlink);
	}
	return end;
}

static void *stat_chunks(void *argument)
{
	struct stat_batch *batch = argument;

	for (size_t index; (index = atomic_fetch_add(&batch->unclaimed, CHUNK_SIZE)) < batch->end;)
		for (size_t limit = MIN(index + CHUNK_SIZE, batch->end); index < limit;)
			index = stat_siblings(batch, index, limit);
	return NULL;
}

static size_t count_workers(size_t chunk_count)
{
	cpu_set_t processors;

	if (chunk_count < 2 || sched_getaffinity(0, sizeof processors, &processors))
		return 0;
	return MIN(MIN(chunk_count, (size_t)CPU_COUNT(&processors)) - 1, MAX_WORKER_COUNT);
}

static void read_batch(struct stat_batch *batch)
{
	const size_t last_size = batch->end - batch->start;
	const size_t max_size = MIN(MAX(last_size * GROWTH_FACTOR, MIN_BATCH_SIZE), MAX_BATCH_SIZE);
	const size_t size = MIN(max_size, batch->item_count - batch->end);
	size_t worker_count = count_workers(size / CHUNK_SIZE), started_count = 0;
	pthread_t workers[MAX_WORKER_COUNT];

	if (size > last_size)
		batch->results = arena_array(batch->arena, struct file_stat, size);
	batch->unclaimed = batch->start = batch->end;
	batch->end += size;
	while (started_count < worker_count &&
	       thread_start(&workers[started_count], stat_chunks, batch))
		started_count++;
	stat_chunks(batch);
	while (started_count)
		pthread_join(workers[--started_count], NULL);
}

struct file_stat stat_batch_get_next(struct stat_batch *batch)
{
	assert(batch->next < batch->item_count);
	if (batch->next == batch->end)
		read_batch(batch);
	return batch->results[batch->next++ - batch->start];
}
