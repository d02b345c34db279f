#include "base/path.h"

#include "base/text.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

char *path_join(struct arena *arena, const char *directory, const char *name)
{
	if (*name == '/' || !*directory)
		return arena_strdup(arena, name);

	size_t length = strlen(directory), size = strlen(name) + 1;
	char *path = arena_alloc(arena, length + 1 + size);
	char *end = mempcpy(path, directory, length);

	if (end[-1] != '/')
		*end++ = '/';
	memcpy(end, name, size);
	return path;
}

char *path_normalize(struct arena *arena, const char *path)
{
	bool is_absolute = *path == '/';
	char *result = arena_alloc(arena, strlen(path) + 2);
	char *start = result + is_absolute, *end = start;
	size_t depth = 0; /* components that `..` can remove */

	*result = '/';
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");

		bool is_parent = length == 2 && path[0] == '.' && path[1] == '.';

		if (is_parent && depth) {
			while (end > start && *--end != '/')
				continue;
			depth--;
		} else if (!(length == 1 && *path == '.') && !(is_parent && is_absolute)) {
			if (end > start)
				*end++ = '/';
			end = mempcpy(end, path, length);
			depth += !is_parent;
		}
	}
	if (end == result)
		*end++ = '.';
	*end = '\0';
	return result;
}

char *path_get_directory(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return arena_strdup(arena, ".");
	return arena_copy(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_below(const char *path, const char *directory)
{
	size_t length = strcmp(directory, "/") ? strlen(directory) : 0;

	if (strncmp(path, directory, length) != 0)
		return NULL;
	if (path[length] == '/')
		return path + length + 1;
	return path[length] ? NULL : path + length;
}

char *path_relative(struct arena *arena, const char *path, const char *directory)
{
	size_t common_length = 0, parent_count = 0;

	for (size_t i = 0; path[i] && path[i] == directory[i];) {
		i++;
		if ((!path[i] || path[i] == '/') && (!directory[i] || directory[i] == '/'))
			common_length = i;
	}
	for (const char *c = directory + common_length; *c; c++)
		parent_count += c[0] == '/' && c[1];

	const char *rest = path + common_length + (path[common_length] == '/');
	char *result = arena_alloc(arena, parent_count * strlen("../") + strlen(rest) + 2),
	     *end = result;

	while (parent_count--)
		end = stpcpy(end, "../");
	if (*rest)
		stpcpy(end, rest);
	else if (end > result)
		end[-1] = '\0';
	else
		*result = '.';
	return result;
}

/* Returns NULL after the last component. */
static const char *skip_component(const char *path)
{
	const char *slash = strchr(path, '/');

	return slash ? slash + 1 : NULL;
}

static bool first_components_match(const char *glob, const char *path)
{
	size_t glob_length = strcspn(glob, "/"), length = strcspn(path, "/");
	char pattern[PATH_MAX], name[PATH_MAX];

	if (glob_length >= sizeof pattern || length >= sizeof name)
		return false;
	*(char *)mempcpy(pattern, glob, glob_length) = '\0';
	*(char *)mempcpy(name, path, length) = '\0';
	return !fnmatch(pattern, name, 0);
}

bool path_matches(const char *glob, const char *path)
{
	/* Only the latest `**` can need to match more, so one backtracking point suffices. */
	const char *retry_glob = NULL, *retry_path = NULL;

	while (glob || path) {
		if (glob && !strncmp(glob, "**", 2) && (!glob[2] || glob[2] == '/')) {
			if (!glob[2])
				return true;
			retry_glob = glob += 3;
			retry_path = path;
		} else if (glob && path && first_components_match(glob, path)) {
			glob = skip_component(glob);
			path = skip_component(path);
		} else if (retry_path) {
			glob = retry_glob;
			path = retry_path = skip_component(retry_path);
		} else {
			return false;
		}
	}
	return true;
}

char *path_to_glob(struct arena *arena, const char *path)
{
	char *glob = arena_alloc(arena, 2 * strlen(path) + 1);

	for (char *end = glob; *path; *end++ = *path++)
		if (strchr("*?[\\", *path))
			*end++ = '\\';
	return glob;
}

char *path_get_cwd(struct arena *arena)
{
	char path[PATH_MAX];

	return getcwd(path, sizeof path) ? arena_strdup(arena, path) : NULL;
}

char *path_real(struct arena *arena, const char *path)
{
	char resolved[PATH_MAX];

	/* musl keeps two slashes at the start. */
	return realpath(path, resolved) ? arena_strdup(arena, resolved + (resolved[1] == '/'))
	                                : NULL;
}

char *path_resolve(struct arena *arena, const char *path)
{
	return path_real(arena, path) ?: path_resolve_parent(arena, path);
}

char *path_resolve_parent(struct arena *arena, const char *path)
{
	const char *directory = path_get_directory(arena, path);

	if (strcmp(directory, path) != 0)
		directory = path_resolve(arena, directory);
	return path_normalize(arena, path_join(arena, directory, path_get_name(path)));
}

bool path_exists_in(struct arena *arena, const char *directory, const char *name)
{
	return !access(path_join(arena, directory, name), F_OK);
}

char *path_read_link(struct arena *arena, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof target);

	return length < 0 ? NULL : arena_copy(arena, target, (size_t)length);
}

char *path_find_installed(struct arena *arena, const char *name)
{
	const char *program = path_read_link(arena, "/proc/self/exe");

	if (!program)
		return NULL;

	/* truedep is in bin/; its helper programs are in lib/truedep/. */
	const char *directory = path_get_directory(arena, program);

	if (strcmp(path_get_name(path_get_directory(arena, directory)), "lib") != 0 ||
	    strcmp(path_get_name(directory), "truedep") != 0)
		directory = path_join(arena, directory, "../lib/truedep");
	return path_normalize(arena, path_join(arena, directory, name));
}

bool path_has_extension(const char *path, const char *extensions)
{
	const char *extension = strrchr(path_get_name(path), '.');

	return extension && text_is_one_of(extension, extensions);
}
