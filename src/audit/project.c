#include "audit/project.h"

#include "base/path.h"
#include "base/text.h"
#include "deps/classify.h"

enum owner {
	OWNER_UNKNOWN,
	OWNER_PROJECT,
	OWNER_OTHER,
};

bool project_is_state_path(const char *path)
{
	return strstr(path, "/" STATE_DIRECTORY_NAME "/") ||
	       text_ends_with(path, "/" STATE_DIRECTORY_NAME);
}

static bool is_bookkeeping(const struct audit *audit, const struct file *file)
{
	const char *inside = path_below(file->path, audit->directory);

	return file->is_makefile ||
	       (file->producer ? file->producer->regenerates : file->is_expansion) ||
	       text_ends_with(file->path, "/truedep.yaml") || project_is_state_path(file->path) ||
	       build_is_internal_file(file, inside && *inside ? inside - 1 : "");
}

/* Whether a package manager or version control owns the path, even within the project. */
static bool is_tool_managed(const char *relative)
{
	static const char *const directories[] = {"/site-packages/", "/node_modules/", "/.git/",
	                                          "/.hg/",           "/__pycache__/",  "/.cache/"};

	for (size_t i = 0; i < COUNT(directories); i++)
		if (strstr(relative, directories[i]))
			return true;
	return text_is_one_of(path_get_name(relative), ".git pyvenv.cfg");
}

static bool is_installed(const struct audit *audit, const char *path)
{
	const char *home = getenv("HOME"), *in_home = home && *home ? path_below(path, home) : NULL;

	vector_each (prefix, &audit->toolchains)
		if (path_below(path, *prefix))
			return true;
	return path_is_system(path) || (in_home && *in_home == '.') || is_tool_managed(path);
}

static const char *get_relative_path(const struct audit *audit, const char *path)
{
	const char *inside = path_below(path, audit->directory);

	return inside || !audit->source_root ? inside : path_below(path, audit->source_root);
}

bool project_contains(const struct audit *audit, const char *path)
{
	return get_relative_path(audit, path) != NULL;
}

bool project_owns(const struct audit *audit, struct file *file)
{
	struct file_analysis *info = audit_get_file(audit, file);

	if (info->owner == OWNER_UNKNOWN) {
		const char *inside = get_relative_path(audit, file->path);
		bool is_external = inside ? *inside && is_tool_managed(inside - 1)
		                          : is_installed(audit, file->path);

		info->owner = !*file->path || (is_external && !file->producer) ||
		                              is_bookkeeping(audit, file)
		                      ? OWNER_OTHER
		                      : OWNER_PROJECT;
	}
	return info->owner == OWNER_PROJECT;
}

/* A program in PREFIX/bin reads its own files from all over PREFIX. */
static void add_toolchain(struct audit *audit, const char *bin)
{
	const char *resolved = *bin == '/' ? path_resolve(audit->arena, bin) : "";
	const char *prefix = path_get_directory(audit->arena, resolved);

	if (!text_is_one_of(path_get_name(resolved), "bin sbin shims"))
		return;
	if (!path_below(audit->directory, prefix) &&
	    !(audit->build.source_directory && path_below(audit->build.source_directory, prefix)))
		vector_push(audit->arena, &audit->toolchains, prefix);
}

static void find_toolchains(struct audit *audit)
{
	struct arena *arena = audit->arena;
	const char *search = getenv("PATH"), *own_prefix = path_find_installed(arena, ".");
	char *rest = arena_strdup(arena, search ? search : "");

	for (const char *bin; (bin = strsep(&rest, ":"));)
		add_toolchain(audit, bin);
	add_toolchain(audit, path_get_directory(arena, audit->build.tool));
	if (own_prefix) {
		vector_push(arena, &audit->toolchains, own_prefix);
		vector_push(arena, &audit->toolchains, path_read_link(arena, "/proc/self/exe"));
	}
	vector_push(arena, &audit->toolchains, "/opt");
	vector_push(arena, &audit->toolchains, "/nix");
	strings_sort_unique(&audit->toolchains);
}

/* Whether `directory` holds unrelated projects, and so cannot be a source root. */
static bool is_shared_directory(const char *directory)
{
	const char *home = getenv("HOME");

	return text_is_one_of(directory, "/ /tmp /home /usr /opt /var/tmp /dev/shm /usr/src") ||
	       (home && !strcmp(directory, home));
}

static bool is_source(const struct audit *audit, const struct node *input)
{
	const char *path = input->file->path;

	if (*path != '/' || input->producer || input->file->producer ||
	    is_bookkeeping(audit, input->file))
		return false;
	if (path_below(path, audit->directory))
		return !audit->build.source_directory;

	/* A project in /usr/src or /opt has its sources beside its build directory. */
	SCOPED_ARENA(scratch);
	const char *parent = path_get_directory(&scratch, audit->directory);

	return !is_installed(audit, path) ||
	       (!is_shared_directory(parent) && path_below(path, parent));
}

/* Returns the common ancestor of the declared sources and `root`, which may be NULL. */
static const char *find_common_ancestor(struct audit *audit, const char *root)
{
	vector_each (step, &audit->graph->steps) {
		vector_each (input, &(*step)->inputs) {
			const char *path = (*input)->file->path;

			if ((root && path_below(path, root)) || !audit_includes(audit, *step) ||
			    !is_source(audit, *input))
				continue;

			const char *ancestor = root ? root : path_get_directory(audit->arena, path);

			while (!path_below(path, ancestor))
				ancestor = path_get_directory(audit->arena, ancestor);
			if (!is_shared_directory(ancestor))
				root = ancestor;
		}
	}
	return root;
}

/* A hand-written build's source root is the build directory, a sibling or an ancestor. */
static const char *widen_source_root(struct audit *audit, const char *root)
{
	const char *parent = path_get_directory(audit->arena, audit->directory);

	if (!root || path_below(root, audit->directory))
		return audit->directory;
	while (!is_shared_directory(parent) && path_below(root, parent) &&
	       strchr(path_below(root, parent), '/'))
		root = path_get_directory(audit->arena, root);
	return root;
}

void project_find_roots(struct audit *audit)
{
	find_toolchains(audit);

	const char *root = find_common_ancestor(audit, audit->build.source_directory);

	audit->source_root = root =
		audit->build.source_directory ? root : widen_source_root(audit, root);
	for (; !is_shared_directory(root); root = path_get_directory(audit->arena, root)) {
		if (path_exists_in(audit->arena, root, ".git")) {
			audit->source_root = root;
			break;
		}
	}
}

bool project_has_dedicated_build_directory(const struct audit *audit)
{
	if (audit->build.source_directory)
		return !path_below(audit->build.source_directory, audit->directory);
	vector_each (step, &audit->graph->steps)
		vector_each (input, &(*step)->inputs)
			if (path_below((*input)->file->path, audit->directory) &&
			    is_source(audit, *input))
				return false;
	/* A directory within the source tree may hold targets that are maintained by hand. */
	return !path_below(audit->source_root, audit->directory) &&
	       !path_below(audit->directory, audit->source_root);
}
