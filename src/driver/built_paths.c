#include "driver/built_paths.h"

#include "base/file.h"
#include "base/path.h"
#include "graph/make/make.h"
#include "step/state.h"

static void add_path(struct built_paths *built, struct map *set, const char *path)
{
	if (!map_get(set, path))
		map_add(built->arena, set, arena_strdup(built->arena, path));
}

static void add_wrapped_step(struct built_paths *built, const char *state_path)
{
	SCOPED_ARENA(scratch);
	struct step_state state;

	state_load(&scratch, state_path, &state);
	vector_each (output, &state.manifest.filter.outputs)
		add_path(built, &built->written, *output);
	vector_each (dependency, &state.manifest.dependencies) {
		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)
			add_path(built, &built->written, dependency->path);
		else if (dependency->was_deleted)
			add_path(built, &built->deleted, dependency->path);
	}
}

/* Under Makefiles, CMake has a line "HASH OUTPUT" for each custom command. */
static void add_cmake_rules(struct built_paths *built, const char *directory)
{
	size_t size;
	char *text = file_read(built->arena,
	                       path_join(built->arena, directory, "CMakeFiles/CMakeRuleHashes.txt"),
	                       INT32_MAX, &size);

	for (char *line; (line = strsep(&text, "\n"));)
		if (strsep(&line, " ") && line)
			add_path(built, &built->written, path_join(built->arena, directory, line));
}

static void load_paths(struct built_paths *built)
{
	const char *directory = path_get_directory(built->arena, built->state_directory);
	const strings state_paths = state_list_files(built->arena, built->state_directory);

	vector_each (path, &state_paths)
		add_wrapped_step(built, *path);
	add_cmake_rules(built, directory);
	built->has_index = path_exists_in(built->arena, directory, "build.ninja") &&
	                   ninja_index_open(built->arena,
	                                    &(struct ninja_index_source){directory, "build.ninja",
	                                                                 built->state_directory,
	                                                                 built->is_read_only},
	                                    &built->index);
	built->is_loaded = true;
}

bool built_paths_contain(void *context, const char *path, bool is_deleted)
{
	struct built_paths *built = context;

	if (!built->is_loaded)
		load_paths(built);
	if (is_deleted)
		return map_get(&built->deleted, path);
	return map_get(&built->written, path) || make_is_depfile(path) ||
	       (built->has_index && ninja_index_find_producer(&built->index, path) >= 0);
}
