#include "intercept/at_path.h"

#include "base/digest.h"
#include "base/file.h"
#include "intercept/number.h"

#include <fcntl.h>
#include <linux/limits.h>

long at_path_probe(struct at_path file, int flags)
{
	struct stat status;

	return bypass_syscall(newfstatat, file.dirfd, file.path, &status, flags);
}

/* Returns the rest of `text`, or NULL if `text` is NULL or lacks `prefix`. */
static const char *skip_prefix(const char *text, const char *prefix)
{
	while (text && *prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

/* Skips "PID/", updating `pid`. */
static const char *skip_pid(const char *text, pid_t *pid)
{
	uint64_t number;
	const char *rest = skip_prefix(number_parse(text, &number, 10), "/");

	if (rest)
		*pid = (pid_t)number;
	return rest;
}

/* Skips "/proc/self/", "/proc/PID/" or an equivalent, updating `pid`. NULL for other paths. */
static const char *skip_proc_prefix(const char *path, pid_t *pid)
{
	if (skip_prefix(path, "/dev/fd/"))
		return skip_prefix(path, "/dev/");
	if (!(path = skip_prefix(path, "/proc/")))
		return NULL;

	const char *rest = skip_prefix(path, "self/") ?: skip_prefix(path, "thread-self/");

	if (!rest)
		rest = skip_pid(path, pid);

	const char *task = skip_prefix(rest, "task/");

	return task ? skip_pid(task, pid) : rest;
}

/* Rewrites a path through the procfs symlinks `root`, `cwd` and `fd/N`. */
static void rewrite_procfs_path(struct at_path *file, pid_t *pid, bool follow)
{
	pid_t owner = *pid;
	const char *link = skip_proc_prefix(file->path, &owner), *rest;
	uint64_t fd;

	if ((rest = skip_prefix(link, "root/"))) {
		file->path = rest - 1;
	} else if ((rest = skip_prefix(link, "cwd/"))) {
		*file = (struct at_path){AT_FDCWD, rest};
		*pid = owner;
	} else if ((link = skip_prefix(link, "fd/")) &&
	           (rest = number_parse(link, &fd, 10)) > link && (*rest ? *rest == '/' : follow)) {
		*file = (struct at_path){(int)fd, *rest ? rest + 1 : rest};
		*pid = owner;
	}
}

/* Returns the length of `path`, or -errno. */
static long read_dirfd_path(pid_t pid, int dirfd, char *path, size_t size)
{
	char link[PROC_PATH_SIZE];

	if (dirfd == AT_FDCWD && !pid) {
		long size_with_nul = bypass_syscall(getcwd, path, size);

		return size_with_nul > 0 ? size_with_nul - 1 : size_with_nul;
	}
	if (dirfd == AT_FDCWD)
		format_proc_path(link, pid, "cwd");
	else
		number_format(format_proc_path(link, pid, "fd/"), (unsigned)dirfd, 10);
	return bypass_syscall(readlinkat, AT_FDCWD, link, path, size);
}

static long get_cwd(struct event_writer *writer, char *path, size_t size)
{
	const struct log_header *header = writer->log->header;
	struct cwd_cache *cache = &writer->cwd;
	uint32_t cwd_epoch = header->cwd_epoch, cached_length = cache->length;
	bool is_stale = cache->cwd_epoch != cwd_epoch;

	if (cached_length && !is_stale && !header->cwd_untracked && cached_length < size) {
		memcpy(path, cache->path, cached_length);
		return cached_length;
	}

	long length = read_dirfd_path(writer->pid, AT_FDCWD, path, size);

	/* Threads and vfork() children share the cache, which is safe until a cwd changes. */
	cache->length = 0;
	cache->is_disabled = cache->is_disabled || header->cwd_untracked ||
	                     (is_stale && writer->is_exclusive && !writer->is_exclusive());
	if (!cache->is_disabled && length > 0 && (size_t)length < sizeof cache->path &&
	    (size_t)length < size) {
		memcpy(cache->path, path, (size_t)length);
		cache->hash = XXH3_64bits(path, (size_t)length);
		cache->cwd_epoch = cwd_epoch;
		cache->length = (uint32_t)length;
	}
	return length;
}

uint64_t at_path_get_key(const struct event_writer *writer, struct at_path file, uint64_t details)
{
	const struct log_header *header = writer->log->header;
	const struct cwd_cache *cache = &writer->cwd;
	const char *path = file.path;
	bool is_absolute = *path == '/';

	if (is_absolute ? skip_prefix(path, "/proc/") || skip_prefix(path, "/dev/")
	                : file.dirfd != AT_FDCWD || !cache->length ||
	                          cache->cwd_epoch != header->cwd_epoch || header->cwd_untracked)
		return 0;

	uint64_t context[] = {details, is_absolute ? 0 : cache->hash,
	                      (uint64_t)writer->trace_id << 32 | header->epoch};

	return XXH3_64bits_withSeed(path, strlen(path), XXH3_64bits(context, sizeof context));
}

/* Locks the entry for directory `fd`, emptying it if stale. NULL if it cannot be cached. */
static struct fd_cache *lock_fd_cache(struct event_writer *writer, int fd, bool allow_symlinks)
{
	const struct log_header *header = writer->log->header;
	struct stat status = {0};

	if (!writer->descriptors || bypass_syscall(fstat, fd, &status) || !S_ISDIR(status.st_mode))
		return NULL;

	struct fd_cache *cache = &writer->descriptors[status.st_ino % FD_CACHE_SIZE];
	struct directory_key key = {status.st_dev, status.st_ino, status.st_ctim,
	                            .cwd_epoch = header->cwd_epoch,
	                            .mkdir_count = header->mkdir_count};

	if (atomic_flag_test_and_set(&cache->lock))
		return NULL;
	if (memcmp(&key, &cache->key, sizeof key) != 0 ||
	    (cache->may_have_links && !allow_symlinks))
		cache->length = 0;
	cache->key = key;
	return cache;
}

static void fill_fd_cache(struct fd_cache *cache, const char *path, long length,
                          bool may_have_links)
{
	if (length > 0 && (size_t)length < sizeof cache->path) {
		cache->may_have_links = may_have_links;
		cache->length = (uint32_t)length;
		memcpy(cache->path, path, cache->length);
	}
}

void at_path_cache_dirfd(struct event_writer *writer, int fd, const char *path, bool may_have_links)
{
	struct fd_cache *cache = lock_fd_cache(writer, fd, may_have_links);

	if (!cache)
		return;
	if (!cache->length)
		fill_fd_cache(cache, path, (long)strlen(path), may_have_links);
	atomic_flag_clear(&cache->lock);
}

static long get_own_fd_path(struct event_writer *writer, struct at_path file, char *path,
                            size_t size)
{
	int fd = file.dirfd;
	struct fd_cache *cache =
		size >= sizeof cache->path ? lock_fd_cache(writer, fd, !*file.path) : NULL;

	if (!cache)
		return read_dirfd_path(0, fd, path, size);

	long length = cache->length;

	if (length) {
		memcpy(path, cache->path, (size_t)length);
	} else {
		length = read_dirfd_path(0, fd, path, size);
		fill_fd_cache(cache, path, length, false);
	}
	atomic_flag_clear(&cache->lock);
	return length;
}

static long get_base_directory(struct event_writer *writer, pid_t pid, struct at_path file,
                               char *path, size_t size)
{
	if (pid == writer->pid && file.dirfd == AT_FDCWD)
		return get_cwd(writer, path, size);
	return pid ? read_dirfd_path(pid, file.dirfd, path, size)
	           : get_own_fd_path(writer, file, path, size);
}

NOINLINE static void log_deleted_symlink(struct event_writer *writer, struct at_path file,
                                         unsigned flags)
{
	char path[PATH_MAX], target[PATH_MAX];
	long fd = bypass_syscall(openat, file.dirfd, file.path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	long length = read_dirfd_path(0, (int)fd, path, sizeof path - 1);
	long target_length = bypass_syscall(readlinkat, fd, "", target, sizeof target - 1);

	bypass_syscall(close, fd);
	if (length <= 0 || target_length <= 0)
		return;
	path[length] = target[target_length] = '\0';
	event_writer_log(writer, EVENT_DELETED_SYMLINK, flags, path, target);
	writer->log->header->deleted_symlink_count++;
}

void log_symlink_before_unlink(struct event_writer *writer, struct at_path file)
{
	struct log_header *header = writer->log->header;
	struct stat status = {0};

	if (bypass_syscall(newfstatat, file.dirfd, file.path, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISLNK(status.st_mode))
		return;
	log_deleted_symlink(writer, file,
	                    timespec_to_ns(status.st_ctim) < header->started ? 0 : EVENT_RECENT);
	header->epoch++;
	header->cwd_epoch++;
}

/* Detects the procfs name of a memfd, an O_TMPFILE or an unlinked file. */
static bool is_unlinked(char *path, size_t length)
{
	static const char suffix[] = " (deleted)";

	path[length] = '\0';
	return length > strlen(suffix) && path[length - 1] == ')' &&
	       skip_prefix(path + length - strlen(suffix), suffix) &&
	       bypass_syscall(faccessat, AT_FDCWD, path, F_OK);
}

enum resolve_status at_path_resolve(struct event_writer *writer, struct at_path file, bool follow,
                                    char *path, size_t size)
{
	pid_t pid = writer->pid;
	size_t length = 0;

	if (*file.path == '/')
		rewrite_procfs_path(&file, &pid, follow);
	if (*file.path != '/') {
		*path = '\0';

		long result = get_base_directory(writer, pid, file, path, size);

		if (result == -ERANGE || result == -ENAMETOOLONG || result >= (long)size - 1)
			return RESOLVE_TOO_LONG;
		if (result < 0 && result != -ENOENT)
			return RESOLVE_FAILED;
		if (result < 0 || *path != '/' || is_unlinked(path, (size_t)result))
			return RESOLVE_NO_PATH;
		length = (size_t)result;
		if (*file.path)
			path[length++] = '/';
	}

	size_t rest = strlen(file.path) + 1;

	if (length + rest > size)
		return RESOLVE_TOO_LONG;
	memcpy(path + length, file.path, rest);
	return RESOLVED;
}
