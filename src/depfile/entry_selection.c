#include "depfile/entry_selection.h"

#include "base/log.h"
#include "base/path.h"

#include <dirent.h>

/* Each map is a set of directories. */
struct selector {
	struct arena *arena;
	const struct selection_request *request;
	struct selection selection;
	struct map shared;          /* the whole machine writes in them */
	struct map output_parents;  /* they lead to an output, or hold the build file */
	struct map input_parents;   /* an input is directly in them */
	struct map input_ancestors; /* an input is anywhere below them */
	struct map listed, visited, selected;
};

static void find_volatile_directories(struct selector *selector)
{
	static const char *const shared[] = {"/", "/tmp", "/var/tmp", "/dev", "/dev/shm", "/run"};
	const struct selection_request *request = selector->request;
	struct arena *arena = selector->arena;

	for (size_t i = 0; i < COUNT(shared); i++)
		map_add(arena, &selector->shared, shared[i]);
	for (size_t i = 0; i < COUNT(request->user_directories); i++)
		if (request->user_directories[i] && *request->user_directories[i] == '/')
			map_add(arena, &selector->shared,
			        path_resolve(arena, request->user_directories[i]));
	map_add(arena, &selector->output_parents, request->working_directory);
	vector_each (output, &request->outputs) {
		const char *directory = path_get_directory(arena, *output);

		while (map_add(arena, &selector->output_parents, directory) &&
		       path_below(directory, request->working_directory))
			directory = path_get_directory(arena, directory);
	}
}

static bool is_in_build_directory(const struct selector *selector, const struct access *directory)
{
	return selector->request->build_directory &&
	       path_below(directory->path, selector->request->build_directory);
}

static bool is_volatile(const struct selector *selector, const struct access *directory)
{
	return is_in_build_directory(selector, directory) ||
	       map_get(&selector->shared, directory->path) ||
	       map_get(&selector->output_parents, directory->path);
}

static bool is_project_root(struct arena *arena, const char *directory)
{
	return path_exists_in(arena, directory, ".git") ||
	       path_exists_in(arena, directory, "CMakeLists.txt") ||
	       path_exists_in(arena, directory, "meson.build");
}

static bool has_sources(const struct selector *selector, const struct access *directory)
{
	if (is_in_build_directory(selector, directory))
		return false;
	/* Everything is below the root, and much is below a home directory. */
	if (map_get(&selector->shared, directory->path))
		return directory->parent && map_get(&selector->input_parents, directory->path);
	return map_get(&selector->input_ancestors, directory->path) ||
	       is_project_root(selector->arena, directory->path);
}

static void select_access(struct selector *selector, enum entry_kind kind,
                          const struct access *access)
{
	if (kind == ENTRY_FILE || map_add(selector->arena, &selector->selected, access->path))
		vector_push(selector->arena, &selector->selection.list,
		            (struct selected_access){kind, access});
}

static void ignore_access(struct selector *selector, const struct access *access)
{
	log_debug("%s: starts no step: it is in a volatile directory", access->path);
	map_add(selector->arena, &selector->selection.volatile_paths, access->path);
}

/* Renaming a directory over another changes only the mtime of their parent. */
static void select_ancestors(struct selector *selector, const struct access *access)
{
	for (const struct access *ancestor = access->parent;
	     ancestor && ancestor->parent && !path_is_system(ancestor->path);
	     ancestor = ancestor->parent) {
		const bool contains_build =
			path_below(selector->request->working_directory, ancestor->path);

		if (!map_add(selector->arena, &selector->visited, ancestor->path))
			return;
		/* A common parent of the sources and the build often has unrelated files, as /home
		 * does. */
		if (!is_volatile(selector, ancestor) &&
		    ((!contains_build && ancestor->parent->parent) ||
		     is_project_root(selector->arena, ancestor->path)))
			select_access(selector, ENTRY_DIRECTORY, ancestor);
		if (contains_build)
			return;
	}
}

static void select_input(struct selector *selector, const struct access *input)
{
	const struct selection_request *request = selector->request;
	const bool is_in_volatile_directory = is_volatile(selector, input->parent);

	/* `ls -l` there stats the outputs of later steps, and naming one would create a cycle. */
	if (is_in_volatile_directory && !deps_was_read(input) &&
	    map_get(&selector->listed, input->parent->path)) {
		ignore_access(selector, input);
		return;
	}
	select_access(selector, ENTRY_FILE, input);
	if (request->has_check || map_get(&request->own_outputs, input->path))
		return;
	/* `mv` and package upgrades replace a file with an older one. */
	if (!is_in_volatile_directory && (request->has_restat || path_is_system(input->path)))
		select_access(selector, ENTRY_DIRECTORY, input->parent);
	if (request->has_restat)
		select_ancestors(selector, input);
}

/* False for most entries of PATH, whose ancestors change for unrelated reasons. */
static bool is_near_inputs(const struct selector *selector, const struct access *directory)
{
	while (directory->parent && !map_get(&selector->input_ancestors, directory->path) &&
	       !path_below(selector->request->working_directory, directory->path))
		directory = directory->parent;
	return directory->parent && directory->parent->parent &&
	       !map_get(&selector->shared, directory->path);
}

/* Selects a directory whose names the command depends on. */
static void select_directory(struct selector *selector, const struct access *directory)
{
	if (!is_volatile(selector, directory)) {
		select_access(selector, ENTRY_DIRECTORY, directory);
	} else if (has_sources(selector, directory)) {
		select_access(selector, ENTRY_DIRECTORY, directory);
		selector->selection.volatile_directory = directory->path;
	} else {
		log_debug("%s: not in the depfile: it is a volatile directory", directory->path);
	}
	if (selector->request->has_restat && is_near_inputs(selector, directory))
		select_ancestors(selector, directory);
}

static void select_directories(struct selector *selector, const struct deps *deps)
{
	vector_each (listing, &deps->listings)
		select_directory(selector, *listing);
	vector_each (absent, &deps->absent)
		select_directory(selector, (*absent)->parent);
	vector_each (link, &deps->links)
		if ((*link)->parent->parent)
			select_directory(selector, (*link)->parent);
	/* The removal of a directory that leads to an input or to the build is detected anyway. */
	vector_each (directory, &deps->directories)
		if (!map_get(&selector->input_ancestors, (*directory)->path) &&
		    !is_volatile(selector, *directory) &&
		    !path_below(selector->request->working_directory, (*directory)->path))
			select_directory(selector, (*directory)->parent);
}

/* Python lists its working directory, and the build keeps adding to that. */
static bool is_incidental_listing(const struct selector *selector, const struct access *directory)
{
	if (!is_in_build_directory(selector, directory))
		return is_volatile(selector, directory) && !has_sources(selector, directory);
	return !map_get(&selector->input_parents, directory->path) &&
	       (map_get(&selector->output_parents, directory->path) ||
	        !strcmp(directory->path, selector->request->build_directory) ||
	        strstr(directory->path, "/CMakeFiles") ||
	        path_exists_in(selector->arena, directory->path, "CMakeFiles"));
}

/* Whether a path is in a directory such as /tmp, and not in a project there. */
static bool is_temporary(const struct selector *selector, const struct access *access)
{
	while (access->parent && !map_get(&selector->input_ancestors, access->path) &&
	       !map_get(&selector->shared, access->path) &&
	       !path_below(selector->request->working_directory, access->path))
		access = access->parent;
	return map_get(&selector->shared, access->path) &&
	       strcmp(access->path, selector->request->working_directory) != 0;
}

struct selection depfile_select_entries(struct arena *arena, const struct deps *deps,
                                        const struct selection_request *request)
{
	struct selector selector = {.arena = arena, .request = request};

	vector_ensure_capacity(arena, &selector.selection.list, 2 * deps->inputs.count);
	find_volatile_directories(&selector);
	vector_each (listing, &deps->listings)
		map_add(arena, &selector.listed, (*listing)->path);
	vector_each (input, &deps->inputs) {
		const struct access *ancestor = (*input)->parent;

		if (deps_was_read(*input) && !map_get(&request->own_outputs, (*input)->path) &&
		    map_add(arena, &selector.input_parents, ancestor->path))
			while (ancestor &&
			       map_add(arena, &selector.input_ancestors, ancestor->path))
				ancestor = ancestor->parent;
	}

	vector_each (input, &deps->inputs)
		select_input(&selector, *input);
	/* A file that was looked up and then created among the sources, such as a lock file, will
	 * be read by the next run. */
	vector_each (output, &deps->undeclared_outputs)
		if ((*output)->type == DT_REG && (*output)->prior_uses & USE_ABSENT &&
		    map_get(&selector.input_parents, (*output)->parent->path) &&
		    !is_volatile(&selector, (*output)->parent))
			select_access(&selector, ENTRY_FILE, *output);
	vector_each (output, &deps->undeclared_outputs)
		if (is_temporary(&selector, *output))
			ignore_access(&selector, *output);
	vector_each (listing, &deps->listings)
		if (is_incidental_listing(&selector, *listing))
			ignore_access(&selector, *listing);
	if (!request->has_check)
		select_directories(&selector, deps);
	return selector.selection;
}
