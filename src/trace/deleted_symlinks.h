/*
 * Symlinks that existed before the command, and that it removed or replaced.
 *
 * Replay lags behind the command, so a symlink in an event's path may no longer exist. Each one is
 * logged before its removal, and found by reading ahead in the log.
 */
#pragma once

#include "base/map.h"
#include "trace/event_log_reader.h"

struct deleted_symlinks {
	struct arena *arena;
	struct event_log_reader *reader;
	uint64_t offset;          /* the log offset that read-ahead has reached */
	uint32_t seen_count;      /* the header's `deleted_symlink_count` at that offset */
	struct map targets;       /* canonical path -> target */
	struct map created_names; /* basenames of symlinks that the command may have created */
};

void deleted_symlinks_add(struct deleted_symlinks *links, const struct event *event);

/* Returns the target or NULL. Call after lstat(), to avoid a race with the unlink. */
const char *deleted_symlinks_find(struct deleted_symlinks *links, const char *path);
