/* Resolves the path arguments of a system call. */
#pragma once

#include "intercept/event_writer.h"

/* Returns 0 or -errno, from fstatat() with `flags`. */
long at_path_probe(struct at_path file, int flags);

/* Returns a deduplication key for `file` and `details`, or 0 if `file` must be resolved first. */
uint64_t at_path_get_key(const struct event_writer *writer, struct at_path file, uint64_t details);

/* Call after this process opens directory `path` as `fd`. */
void at_path_cache_dirfd(struct event_writer *writer, int fd, const char *path,
                         bool may_have_links);

/* Call before `file` is removed or replaced: replay needs the target if it is a symlink. */
void log_symlink_before_unlink(struct event_writer *writer, struct at_path file);

enum resolve_status {
	RESOLVED,
	RESOLVE_NO_PATH, /* such as a pipe or a closed descriptor */
	RESOLVE_TOO_LONG,
	RESOLVE_FAILED,
};

/* Writes `file` to `path` as an absolute path that is valid in any process. */
enum resolve_status at_path_resolve(struct event_writer *writer, struct at_path file, bool follow,
                                    char *path, size_t size);
