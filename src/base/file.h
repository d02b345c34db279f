/* File I/O, descriptors and timestamps. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <time.h>

/* Returns the NUL-terminated contents, or NULL with errno set (EFBIG beyond `limit` bytes). */
char *file_read(struct arena *arena, const char *path, size_t limit, size_t *size);

/* Retries short writes. Sets errno on failure. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Like `mkdir -p`. Sets errno on failure. */
bool file_make_directories(const char *path);

/* Also writes a .gitignore that contains `*`. */
bool file_make_git_ignored_directory(const char *path);

/* Returns the sorted names, except atomic_file temporaries; empty on error. */
strings file_list_directory(struct arena *arena, const char *directory);

/* Returns the number of bytes copied, or -1. */
int64_t file_copy_range(int source, int64_t offset, int64_t max_size, int destination);

/* Returns all zeros if lstat() fails. */
struct stat file_lstat(const char *path);

/* Whether `path` exists, and belongs to the effective user. */
bool file_is_own(const char *path);

/* Sets the mtime of `path` itself, not of a symlink's target. Sets errno on failure. */
bool file_set_mtime_ns(const char *path, int64_t mtime_ns);

/* The mtime by which truedep makes a build tool rerun a step, without deleting its output. */
#define FILE_INVALIDATED_MTIME_NS INT64_C(2000000000)

/* Like file_set_mtime_ns(), but refuses symlinks and hard links, which may alias a source. */
bool file_backdate(const char *path, int64_t mtime_ns);

void descriptor_close_from(int lowest_fd);
void descriptor_close(const int *descriptor);

/* Declares a descriptor that is closed at the end of its scope, unless negative. */
#define SCOPED_DESCRIPTOR __attribute__((cleanup(descriptor_close))) int

static inline int64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * (int64_t)1000000000 + time.tv_nsec;
}

static inline struct timespec ns_to_timespec(int64_t nanoseconds)
{
	int64_t remainder = (nanoseconds % 1000000000 + 1000000000) % 1000000000;

	return (struct timespec){(nanoseconds - remainder) / 1000000000, remainder};
}

static inline int64_t clock_get_ns(clockid_t clock)
{
	struct timespec now;

	/* The first vDSO call costs two page faults, more than a short run's system calls. */
	syscall(SYS_clock_gettime, clock, &now);
	return timespec_to_ns(now);
}
