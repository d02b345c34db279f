#include "driver/build/configure.h"

#include "base/path.h"
#include "base/text.h"
#include "driver/build/state_edits.h"

#include <dirent.h>

strings configure_get_ignored_globs(struct arena *arena, const char *build_directory)
{
	/* Editors' files, and those that an in-source CMake build keeps changing. */
	static const char *const names[] = {"CMakeFiles", ".*.sw?", "*~", ".#*", "#*#"};
	strings globs = {0};

	for (size_t i = 0; i < COUNT(names); i++)
		vector_push(arena, &globs, names[i]);
	if (build_directory)
		vector_push(arena, &globs, path_to_glob(arena, build_directory));
	return globs;
}

/* `git describe --dirty` examines the whole work tree, and `git status` rewrites the index. */
static bool is_work_tree_scan(const struct dependency *dependency)
{
	if (!dependency->program || strcmp(dependency->program, "git") != 0)
		return false;
	return strstr(dependency->path, "/.git/") ? text_ends_with(dependency->path, "/index")
	                                          : dependency->kind != DEPENDENCY_CONTENT;
}

/* Returns the last path with each name that the trace passed to stat() in the build directory. */
static struct map find_possible_copies(struct arena *arena, const struct trace *trace,
                                       const char *build_directory)
{
	struct map paths = {0};

	vector_each (access, &trace->accesses)
		if ((*access)->type == DT_REG && path_below((*access)->path, build_directory))
			map_put(arena, &paths, path_get_name((*access)->path),
			        (void *)(*access)->path);
	return paths;
}

/* file(COPY) only compares the mtimes of a file and its copy, if they are equal. */
static bool is_copied(const struct dependency *dependency, const struct map *copies)
{
	const char *copy = map_get(copies, path_get_name(dependency->path));

	return copy && strcmp(copy, dependency->path) != 0 &&
	       file_stat_get(copy).size == dependency->stat.size;
}

void configure_select_dependencies(const struct trace *trace, struct step_state *state)
{
	SCOPED_ARENA(scratch);
	const struct map copies = find_possible_copies(&scratch, trace, state->working_directory);
	struct manifest *manifest = &state->manifest;
	bool has_changed_input = false;
	size_t kept_count = 0;

	vector_each (dependency, &manifest->dependencies) {
		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT ||
		    dependency->modified_by_command || is_work_tree_scan(dependency))
			continue;
		/* CMake and Meson check that each source file exists. */
		if (dependency->kind == DEPENDENCY_METADATA && !is_copied(dependency, &copies)) {
			dependency->may_be_rewritten = true;
			dependency->changed_during_run = false;
		}
		dependency->may_be_built = dependency->kind == DEPENDENCY_METADATA ||
		                           dependency->kind == DEPENDENCY_ABSENT;
		has_changed_input |= dependency->changed_during_run;
		manifest->dependencies.items[kept_count++] = *dependency;
	}
	manifest->dependencies.count = kept_count;
	state->entries.count = 0;
	/* The configuration must not change with the terminal that the build runs in. */
	state_ignore_variables(state);
	if (!has_changed_input && !trace->incomplete && !trace->interruption)
		state->dirty_reason = NULL;
}
