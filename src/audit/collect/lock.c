/*
 * Serializes audits whose steps may write the same file. An audit locks its build directory, its
 * source root and the directories of its other outputs, until all its processes exit.
 */
#include "audit/collect/collect.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

#include <fcntl.h>

enum {
	MIN_POLL_INTERVAL_US = 20000,
	MAX_LOCK_COUNT = 256 /* each takes a descriptor */
};

/*
 * Builds use flock() on their directories, so this is a record lock on one arbitrary byte. A
 * directory can take only read locks, so it is held if no other read lock is found afterwards.
 */
static bool try_lock_directory(struct audit *audit, const char *directory)
{
	struct flock lock = {.l_type = F_RDLCK, .l_start = 0x74646570, .l_len = 1};
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return true;
	vector_push(audit->arena, &audit->lock_fds, fd);
	if (fcntl(fd, F_OFD_SETLK, &lock))
		return true;
	lock.l_type = F_WRLCK;
	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK;
}

/* Locks the directories from index `first` on. */
static bool try_lock_directories(struct audit *audit, size_t first)
{
	for (size_t i = first; i < audit->locked_directories.count; i++)
		if (!try_lock_directory(audit, audit->locked_directories.items[i]))
			return false;
	return true;
}

/* Holding no lock meanwhile rules out a deadlock, and the random interval a livelock. */
static void wait_for_all_locks(struct audit *audit)
{
	log_message("waiting for another audit of this build or its sources");
	do {
		while (audit->lock_fds.count)
			close(audit->lock_fds.items[--audit->lock_fds.count]);
		usleep(MIN_POLL_INTERVAL_US + clock_get_ns(CLOCK_MONOTONIC) % MIN_POLL_INTERVAL_US);
	} while (!try_lock_directories(audit, 0));
}

static void add_directory(struct audit *audit, const char *directory)
{
	if (directory && audit->locked_directories.count < MAX_LOCK_COUNT &&
	    !strings_contain(&audit->locked_directories, directory))
		vector_push(audit->arena, &audit->locked_directories, directory);
}

static void add_output_directories(struct audit *audit, const struct step *step)
{
	if (step->is_phony || (step_is_alias(step) && !step->has_recipe))
		return;
	vector_each (output, &step->outputs)
		if (!path_below((*output)->file->path, audit->directory))
			add_directory(audit,
			              path_get_directory(audit->arena, (*output)->file->path));
}

bool lock_directories(struct audit *audit)
{
	size_t first_new = audit->locked_directories.count;

	add_directory(audit, audit->directory);
	add_directory(audit, audit->build.source_directory);
	add_directory(audit, audit->source_root);
	if (audit->graph)
		vector_each (step, &audit->graph->steps)
			add_output_directories(audit, *step);
	if (try_lock_directories(audit, first_new))
		return false;
	wait_for_all_locks(audit);
	return true;
}
