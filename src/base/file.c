#include "base/file.h"

#include "base/atomic_file.h"
#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/sendfile.h>

char *file_read(struct arena *arena, const char *path, size_t limit, size_t *size)
{
	SCOPED_DESCRIPTOR fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	char *data = NULL;
	size_t capacity = 0;

	if (fd < 0 || fstat(fd, &status))
		return NULL;
	/* The size is only a hint: pipes and procfs report none. */
	size_t size_hint = status.st_size > 0 ? (size_t)status.st_size : 256;

	for (*size = 0; *size <= limit && (size_t)status.st_size <= limit;) {
		data = vector_reserve(arena, data, 1, MAX(*size, size_hint) + 2, &capacity);

		ssize_t read_size =
			TEMP_FAILURE_RETRY(read(fd, data + *size, capacity - *size - 1));

		if (read_size <= 0)
			return read_size ? NULL : data;
		*size += (size_t)read_size;
		/* A short read that ends at the expected size needs no second read to confirm it.
		 */
		if (*size == (size_t)status.st_size && S_ISREG(status.st_mode))
			return data;
	}
	errno = EFBIG;
	return NULL;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t offset = 0; offset < size;) {
		ssize_t written_size =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + offset, size - offset));

		if (written_size < 0)
			return false;
		offset += (size_t)written_size;
	}
	return true;
}

bool file_make_directories(const char *path)
{
	SCOPED_ARENA(scratch);

	if (!mkdir(path, 0777) || errno == EEXIST)
		return true;
	if (errno != ENOENT)
		return false;

	const char *parent = path_get_directory(&scratch, path);

	return strcmp(parent, path) != 0 && file_make_directories(parent) &&
	       (!mkdir(path, 0777) || errno == EEXIST);
}

bool file_make_git_ignored_directory(const char *path)
{
	SCOPED_ARENA(scratch);
	const char *ignore_file = path_join(&scratch, path, ".gitignore");
	struct error unused;

	return !access(ignore_file, F_OK) ||
	       (file_make_directories(path) &&
	        atomic_file_write(ignore_file, "*\n", strlen("*\n"), &unused));
}

strings file_list_directory(struct arena *arena, const char *directory)
{
	DIR *stream = opendir(directory);
	strings names = {0};

	if (!stream)
		return names;
	for (const struct dirent *entry; (entry = readdir(stream));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !text_starts_with(entry->d_name, ATOMIC_FILE_PREFIX))
			vector_push(arena, &names, arena_strdup(arena, entry->d_name));
	closedir(stream);
	strings_sort_unique(&names);
	return names;
}

int64_t file_copy_range(int source, int64_t offset, int64_t max_size, int destination)
{
	const int64_t max_chunk_size = 1 << 30;
	off_t position = offset;

	for (ssize_t size = 1; size && position - offset < max_size;) {
		size = sendfile(destination, source, &position,
		                (size_t)MIN(max_chunk_size, max_size - (position - offset)));
		if (size < 0)
			return -1;
	}
	return position - offset;
}

struct stat file_lstat(const char *path)
{
	struct stat status;

	return lstat(path, &status) ? (struct stat){0} : status;
}

bool file_set_mtime_ns(const char *path, int64_t mtime_ns)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, ns_to_timespec(mtime_ns)};

	return !utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

bool file_backdate(const char *path, int64_t mtime_ns)
{
	const struct stat status = file_lstat(path);

	return (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink == 1)) &&
	       file_set_mtime_ns(path, mtime_ns);
}

void descriptor_close(const int *descriptor)
{
	int saved_errno = errno;

	if (*descriptor >= 0)
		close(*descriptor);
	errno = saved_errno;
}

void descriptor_close_from(int lowest_fd)
{
	SCOPED_ARENA(scratch);

	/* Linux before 5.9 and some containers lack close_range(). */
	if (!syscall(SYS_close_range, lowest_fd, ~0U, 0))
		return;

	const strings names = file_list_directory(&scratch, "/proc/self/fd");

	vector_each (name, &names) {
		int fd = (int)strtol(*name, NULL, 10);

		if (fd >= lowest_fd)
			close(fd);
	}
}

bool file_is_own(const char *path)
{
	const struct stat status = file_lstat(path);

	return status.st_mode && status.st_uid == geteuid();
}
