/*
 * A model of the files that a command accessed, updated event by event.
 *
 * Replay lags behind the command, so temporary symlinks and directories may already be gone. Each
 * path is therefore stat()ed once, and the command's later changes are applied to the model.
 */
#pragma once

#include "base/map.h"
#include "trace/access.h"
#include "trace/deleted_symlinks.h"

/* The parent of the most recently examined paths. fstatat() is faster for many siblings. */
struct dirfd_cache {
	const struct access *directory;
	unsigned lookup_count;
	int fd; /* opened at DIRFD_THRESHOLD lookups; negative on failure */
};

struct access_tree {
	struct arena *arena;
	int64_t started;
	struct deleted_symlinks deleted_symlinks;
	struct dirfd_cache dirfd_cache;
	struct access *root;
	struct map by_path;
	struct map directories;       /* unresolved path -> struct resolution */
	VECTOR(struct access *) used; /* in order of first use */
	const char *program;          /* of the current event */
	const struct access *unresolved_link;
};

void access_tree_init(struct access_tree *tree, struct arena *arena,
                      struct event_log_reader *reader, int64_t started);

/* Checks on disk which changes took effect, frees the caches, and returns the final accesses. */
accesses access_tree_finish(struct access_tree *tree);

enum tree_lookup {
	TREE_FOLLOW = 1 << 0,  /* follow a symlink in the last component */
	TREE_MISSING = 1 << 1, /* the command's lookup failed */
};

/* Resolves an absolute `path`, marking each followed symlink as read. NULL on failure. */
struct access *access_tree_resolve(struct access_tree *tree, const char *path, unsigned lookup);

void access_tree_use(struct access_tree *tree, struct access *access, unsigned uses);

/* `link` is a symlink's target, or NULL. */
void access_tree_create(struct access_tree *tree, struct access *access, uint8_t type,
                        const char *link);
void access_tree_remove(struct access_tree *tree, struct access *access);

/* These also move all descendants. */
void access_tree_rename(struct access_tree *tree, struct access *from, struct access *to);
void access_tree_exchange(struct access_tree *tree, struct access *a, struct access *b);
