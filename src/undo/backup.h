/* The saved state of one path, in a file that outlives every process. */
#pragma once

#include "base/arena.h"

/* What has happened to the path since the backup. */
struct backup_flags {
	bool is_changed;    /* a step has announced a change */
	bool is_superseded; /* another process has changed it */
	bool may_be_mixed;  /* and did so while the step had it open */
};

struct backup {
	const char *path;         /* absolute; no component but the last is a symlink */
	const char *first_output; /* the first output of the step that changes it, or "" */
	struct stat original;     /* `st_mode` is 0 if the path did not exist */
	int64_t saved_at_ns;
	struct backup_flags flags;

	const char *file_path; /* of the backup itself; NULL if it is only in memory */
	int64_t contents_offset;
	bool has_hard_link; /* backup_pin_inode() linked the original beside `file_path` */
	int pinned_fd;      /* it opened the original instead; or 0 */
};

/* Fills `backup` from lstat() of `path`, and copies nothing. */
void backup_examine(struct backup *backup, const char *path, const char *first_output);

/* Writes the metadata, and the bytes or symlink target, to `file_path`. Sets errno on failure. */
bool backup_save(struct backup *backup, const char *file_path);

/* Returns false if `file_path` is not a complete backup. */
bool backup_load(struct arena *arena, const char *file_path, struct backup *backup);

void backup_save_flags(const struct backup *backup);

/* Keeps the original inode, with its other hard links, restorable after `path` is unlinked. */
void backup_pin_inode(struct backup *backup);

/* Whether `path`, for which lstat() gave `current`, has the original type and contents. */
bool backup_matches(const struct backup *backup, const struct stat *current);

/*
 * Makes `path` what it was, in its original inode if that still exists. A directory's mtime is left
 * to backup_restore_mtime(). `matches` is the result of backup_matches(). Sets errno on failure.
 */
bool backup_restore(const struct backup *backup, const struct stat *current, bool matches);

bool backup_restore_mtime(const struct backup *backup);

/* Copies the saved file or symlink to the new path `destination`. Sets errno on failure. */
bool backup_export(const struct backup *backup, const char *destination);

/* Removes the backup's own files. */
void backup_delete(struct backup *backup);
