#include "base/file_stat.h"

#include "base/file.h"

struct file_stat file_stat_get_at(int directory_fd, const char *path, bool follows_symlink)
{
	struct stat status;

	if (fstatat(directory_fd, path, &status, follows_symlink ? 0 : AT_SYMLINK_NOFOLLOW))
		return (struct file_stat){0};
	return (struct file_stat){.mtime_ns = timespec_to_ns(status.st_mtim),
	                          .ctime_ns = timespec_to_ns(status.st_ctim),
	                          .size = status.st_size,
	                          .inode = status.st_ino,
	                          .mode = status.st_mode};
}
