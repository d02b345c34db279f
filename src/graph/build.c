#include "graph/build.h"

#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "graph/make/make.h"
#include "graph/ninja/ninja.h"

static const struct build_system *const systems[] = {&handwritten_ninja, &handwritten_make,
                                                     &cmake_system, &meson_system};

/* Returns the path of the first of the space-separated `names` in `directory`, or NULL. */
static const char *find_first_file(struct arena *arena, const char *directory, const char *names)
{
	char *rest = arena_strdup(arena, names);

	for (const char *name; (name = strsep(&rest, " "));) {
		const char *path = path_join(arena, directory, name);

		if (!access(path, F_OK))
			return path;
	}
	return NULL;
}

bool build_is_cmake(const char *directory)
{
	SCOPED_ARENA(scratch);

	return path_exists_in(&scratch, directory, cmake_system.marker_file);
}

static const char *find_makefile(struct arena *arena, const char *directory)
{
	return find_first_file(arena, directory, "GNUmakefile makefile Makefile");
}

static bool has_sources(struct arena *arena, const char *directory)
{
	return find_first_file(arena, directory, cmake_system.source_file) ||
	       find_first_file(arena, directory, meson_system.source_file);
}

/* CMake's cache overrides `is_make`. */
static struct build read_build(struct arena *arena, const char *directory, bool is_make)
{
	struct build build = {.directory = directory, .is_make = is_make};

	if (build_is_cmake(directory))
		build.system = &cmake_system;
	else if (!is_make && find_first_file(arena, directory, meson_system.marker_file))
		build.system = &meson_system;
	else
		build.system = is_make ? &handwritten_make : &handwritten_ninja;
	if (build.system->read_configuration)
		build.system->read_configuration(arena, &build);
	build.is_dedicated = build.system->is_generator && !has_sources(arena, directory);
	return build;
}

static const char *find_main_file(struct arena *arena, const struct build *build)
{
	return (build->is_make ? find_makefile(arena, build->directory) : NULL)
	               ?: path_join(arena, build->directory,
	                            build->is_make ? "Makefile" : "build.ninja");
}

struct build build_describe(struct arena *arena, const char *directory, bool is_make,
                            const char *tool, const char *file)
{
	struct build build = read_build(arena, directory, is_make);

	/* A makefile may drive a ninja build in the same directory. */
	if (build.is_make != is_make)
		build = (struct build){directory, is_make ? &handwritten_make : &handwritten_ninja,
		                       .is_make = is_make};
	build.tool = tool;
	build.main_file = file ? path_join(arena, directory, file) : find_main_file(arena, &build);
	return build;
}

bool build_identify(struct arena *arena, const char *directory, struct build *build,
                    struct error *error)
{
	*build = read_build(arena, directory,
	                    !path_exists_in(arena, directory, "build.ninja") &&
	                            (build->is_make || find_makefile(arena, directory)));
	if (!build->tool)
		build->tool = build->is_make ? "make" : "ninja";
	build->main_file = find_main_file(arena, build);
	return !access(build->main_file, F_OK) ||
	       error_set(error, "%s has no build.ninja and no Makefile%s", directory,
	                 has_sources(arena, directory)
	                         ? "; configure the project, and name its build directory"
	                         : "");
}

bool build_check_tool_version(struct build *build, struct error *error)
{
	SCOPED_ARENA(scratch);
	SCOPED_DESCRIPTOR capture = capture_open();
	const char *argv[] = {build->tool, "--version", NULL};
	int minimum = build->is_make ? 400 : 108;

	subprocess_run(&(struct subprocess){.argv = (char *const *)argv,
	                                    .directory = build->directory,
	                                    .output = capture,
	                                    .errors = capture});

	char *text = capture_take(&scratch, capture, NULL);

	if (text_starts_with(text, "GNU Make "))
		text += strlen("GNU Make ");

	long major = strtol(text, &text, 10);
	int version = *text == '.' ? (int)(100 * major + strtol(text + 1, NULL, 10)) : 0;

	build->tool_version = version;
	build->is_tool_checked = !version || version >= minimum;
	return build->is_tool_checked ||
	       error_set(error, "%s is version %d.%d, and truedep needs %d.%d or later",
	                 build->tool, version / 100, version % 100, minimum / 100, minimum % 100);
}

static bool load_ninja(struct build *build, enum load_depth depth, struct graph *graph,
                       struct error *error)
{
	if (!build->is_tool_checked && !build_check_tool_version(build, error))
		return false;
	graph->tool_version = build->tool_version;
	if (ninja_read_manifest(graph,
	                        path_below(build->main_file, build->directory) ?: build->main_file,
	                        error) &&
	    (depth == LOAD_ALL ? ninja_read_state(graph, error)
	                       : ninja_evaluate(graph, &(strings){0}, error)))
		return true;

	/* A syntax error can leave the last step without outputs. */
	while (graph->steps.count && !graph->steps.items[graph->steps.count - 1]->outputs.count)
		graph->steps.count--;
	graph_resolve(graph);
	return false;
}

bool load_build(struct build *build, const strings *arguments, enum load_depth depth,
                struct graph *graph, struct error *error)
{
	strings command = {0};

	vector_push(graph->arena, &command, build->tool);
	vector_each (argument, arguments)
		vector_push(graph->arena, &command, *argument);

	bool is_loaded = build->is_make ? make_read(graph, &command, depth, error)
	                                : load_ninja(build, depth, graph, error);

	if (build->system->apply_conventions)
		build->system->apply_conventions(graph);
	return is_loaded;
}

files build_list_files(const struct build *build, struct graph *graph)
{
	strings names = {0};
	files list = {0};

	/* Under ninja, the sources are ordinary inputs of the manifest's own step. */
	if (build->is_make && build->system->list_sources)
		names = build->system->list_sources(graph->arena, graph);
	vector_push(graph->arena, &names, build->main_file);
	vector_each (path, &graph->manifest_paths)
		vector_push(graph->arena, &names, *path);
	vector_each (name, &names)
		graph_get_file(graph, graph->directory, *name)->is_makefile = true;
	vector_each (file, &graph->files)
		if ((*file)->is_makefile && !(build->is_make && make_is_depfile((*file)->path)))
			vector_push(graph->arena, &list, *file);
	return list;
}

bool build_is_internal_file(const struct file *file, const char *build_path)
{
	const char *name = path_get_name(file->path);

	for (size_t i = 0; i < COUNT(systems); i++) {
		const struct build_system *system = systems[i];

		if (text_is_one_of(name, system->internal_files) ||
		    (!file->producer && system->target_path &&
		     strstr(build_path, system->target_path)))
			return true;
		for (size_t j = 0; j < COUNT(system->internal_paths); j++)
			if (system->internal_paths[j] &&
			    strstr(build_path, system->internal_paths[j]))
				return true;
	}
	return text_ends_with(name, ".ninja");
}
