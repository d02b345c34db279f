/* Path manipulation. */
#pragma once

#include "base/arena.h"

/* How many symlinks the kernel follows in one path. */
#define PATH_MAX_SYMLINKS 40

/* Returns `directory/name`, or `name` if that is absolute. */
char *path_join(struct arena *arena, const char *directory, const char *name);

/* Lexically removes `.`, `x/..` and redundant slashes. An empty result is ".". */
char *path_normalize(struct arena *arena, const char *path);

/* Like dirname(3) and basename(3), but a trailing slash is significant. */
char *path_get_directory(struct arena *arena, const char *path);

static inline const char *path_get_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Returns the part of `path` after `directory` ("" if equal), or NULL. Both are normalized. */
const char *path_below(const char *path, const char *directory);

/* Returns `path` relative to `directory`. Both are absolute and normalized. */
char *path_relative(struct arena *arena, const char *path, const char *directory);

/*
 * Matches a glob: `*`, `?` and `[...]` stay within a component and match leading dots, and a
 * component of `**` stands for any number of components.
 */
bool path_matches(const char *glob, const char *path);

char *path_to_glob(struct arena *arena, const char *path);

/* Whether the extension of `path`, with its dot, is one of the space-separated `extensions`. */
bool path_has_extension(const char *path, const char *extensions);

/* The functions below access the file system. Those that return NULL set errno. */

char *path_get_cwd(struct arena *arena);
char *path_read_link(struct arena *arena, const char *path);
bool path_exists_in(struct arena *arena, const char *directory, const char *name);

/* Like realpath(3). */
char *path_real(struct arena *arena, const char *path);

/* Resolves symlinks in the existing prefix of an absolute `path`, and normalizes the rest. */
char *path_resolve(struct arena *arena, const char *path);

/* Like path_resolve(), but does not follow the last component. */
char *path_resolve_parent(struct arena *arena, const char *path);

/* Returns the path of the installed file lib/truedep/`name`. */
char *path_find_installed(struct arena *arena, const char *name);
