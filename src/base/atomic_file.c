#include "base/atomic_file.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/random.h>

static void create_temporary_file(struct atomic_file *file, const char *directory)
{
	file->fd = file->is_durable ? open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
	file->is_unnamed = file->fd >= 0;
	if (!file->is_unnamed)
		file->fd = open(file->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		                file->is_private ? 0600 : 0666);
	if (file->fd >= 0 && file->fd <= STDERR_FILENO) {
		int stdio_fd = file->fd;

		file->fd = fcntl(stdio_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(stdio_fd);
	}
}

static bool open_temporary_file(struct arena *arena, struct atomic_file *file, const char *path,
                                struct error *error)
{
	const char *directory = path_get_directory(arena, path);
	uint64_t random;

	if (getrandom(&random, sizeof random, 0) < 0)
		return error_system(error, "cannot name a temporary file for %s", path);
	file->path = path;
	file->temporary_path =
		arena_printf(arena, "%s/" ATOMIC_FILE_PREFIX "%016" PRIx64, directory, random);
	create_temporary_file(file, directory);
	if (file->fd < 0 && errno == ENOENT && file_make_directories(directory))
		create_temporary_file(file, directory);
	return file->fd >= 0 || error_system(error, "cannot write %s", path);
}

bool atomic_file_open(struct arena *arena, struct atomic_file *file, const char *path,
                      struct error *error)
{
	*file = (struct atomic_file){.is_durable = true};
	return open_temporary_file(arena, file, path, error);
}

bool atomic_file_open_private(struct arena *arena, struct atomic_file *file, const char *path,
                              struct error *error)
{
	*file = (struct atomic_file){.is_private = true};
	return open_temporary_file(arena, file, path, error);
}

bool atomic_file_open_regenerable(struct arena *arena, struct atomic_file *file, const char *path,
                                  struct error *error)
{
	const mode_t mode = file_lstat(path).st_mode;

	*file = (struct atomic_file){.path = path};
	if (!mode || S_ISREG(mode))
		return open_temporary_file(arena, file, path, error);
	file->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	return file->fd >= 0 || error_system(error, "cannot write %s", path);
}

static bool link_unnamed_file(const struct atomic_file *file)
{
	char link[32];

	snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
	return !linkat(AT_FDCWD, link, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW);
}

/*
 * Renaming over a file makes ext4 start writeback, which is five times slower than RENAME_EXCHANGE
 * and unlink(). Only durable files need that protection from power failure.
 */
static bool replace_destination(const struct atomic_file *file)
{
	if (!file->is_durable && S_ISREG(file_lstat(file->path).st_mode) &&
	    !syscall(SYS_renameat2, AT_FDCWD, file->temporary_path, AT_FDCWD, file->path,
	             RENAME_EXCHANGE))
		return !unlink(file->temporary_path);
	return !rename(file->temporary_path, file->path);
}

bool atomic_file_commit(struct atomic_file *file, struct error *error)
{
	bool linked = !file->is_unnamed || link_unnamed_file(file), closed = !close(file->fd);

	file->fd = -1;
	if (linked && closed && (!file->temporary_path || replace_destination(file)))
		return true;
	atomic_file_discard(file);
	return error_system(error, "cannot write %s", file->path);
}

void atomic_file_discard(struct atomic_file *file)
{
	int saved_errno = errno;

	descriptor_close(&file->fd);
	file->fd = -1;
	if (file->temporary_path)
		unlink(file->temporary_path);
	errno = saved_errno;
}

bool atomic_file_finish(struct atomic_file *file, bool written, struct error *error)
{
	if (written)
		return atomic_file_commit(file, error);
	atomic_file_discard(file);
	return error_system(error, "cannot write %s", file->path);
}

bool atomic_file_write(const char *path, const void *bytes, size_t size, struct error *error)
{
	SCOPED_ARENA(scratch);
	struct atomic_file file;

	return atomic_file_open_regenerable(&scratch, &file, path, error) &&
	       atomic_file_finish(&file, file_write_all(file.fd, bytes, size), error);
}
