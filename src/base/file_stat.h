/* The fields of stat() that show whether a file has changed. */
#pragma once

#include <fcntl.h>

/* All zero for a missing file. */
struct file_stat {
	int64_t mtime_ns, ctime_ns, size;
	uint64_t inode, mode;
};

struct file_stat file_stat_get_at(int directory_fd, const char *path, bool follows_symlink);

/* Describes a symlink itself. */
static inline struct file_stat file_stat_get(const char *path)
{
	return file_stat_get_at(AT_FDCWD, path, false);
}

/* Follows symlinks, as build tools do. */
static inline struct file_stat file_stat_get_target(const char *path)
{
	return file_stat_get_at(AT_FDCWD, path, true);
}

static inline bool file_stat_equal(const struct file_stat *a, const struct file_stat *b)
{
	return !memcmp(a, b, sizeof *a);
}
