/* Atomically replaces a file with text that may be too large to keep in memory. */
#pragma once

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/file.h"

/* Initialize with `{{arena}, path, error}`, then append to `text`. */
struct buffered_writer {
	struct buffer text;
	const char *path; /* NULL for stderr */
	struct error *error;
	int old_fd;
	int64_t matched_size; /* length of the prefix that equals the old file's */
	struct atomic_file atomic_file;
	bool has_old_file, is_open, failed;
};

/* Skips the write if the contents are unchanged. Call before appending. */
void buffered_writer_keep_if_unchanged(struct buffered_writer *writer);

void buffered_writer_flush_if_full(struct buffered_writer *writer);

/* Flushes and commits the file, or discards it if `failed`. */
bool buffered_writer_finish(struct buffered_writer *writer);
