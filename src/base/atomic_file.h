/* Atomic file replacement: write a temporary file, then rename it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define ATOMIC_FILE_PREFIX ".truedep-draft."

struct atomic_file {
	int fd; /* above STDERR_FILENO, unless `path` is written directly */
	const char *path;
	const char *temporary_path; /* NULL if `path` is written directly */
	bool is_durable, is_unnamed, is_private;
};

/*
 * Opens a durable replacement for `path`, creating its directory. Uses O_TMPFILE where supported,
 * so that SIGKILL leaves no temporary file.
 */
bool atomic_file_open(struct arena *arena, struct atomic_file *file, const char *path,
                      struct error *error);

/* Faster, but not durable. Writes directly if `path` is not a regular file. */
bool atomic_file_open_regenerable(struct arena *arena, struct atomic_file *file, const char *path,
                                  struct error *error);

/* Not durable, and mode 0600: a command line can contain a secret. */
bool atomic_file_open_private(struct arena *arena, struct atomic_file *file, const char *path,
                              struct error *error);

/* Closes `file` and renames it to its `path`. On failure the old file is intact. */
bool atomic_file_commit(struct atomic_file *file, struct error *error);
void atomic_file_discard(struct atomic_file *file);

/* Commits `file` if `written`; otherwise discards it and reports errno. */
bool atomic_file_finish(struct atomic_file *file, bool written, struct error *error);

/* Replaces `path` through atomic_file_open_regenerable(). */
bool atomic_file_write(const char *path, const void *bytes, size_t size, struct error *error);
