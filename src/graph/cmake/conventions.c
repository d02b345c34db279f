#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "depfile/reader.h"
#include "graph/build.h"
#include "graph/shell.h"

#define OBJECT_ORDER "cmake_object_order_depends_target_"

/* Returns the quoted strings between `opening` and the next `)` in a file that CMake wrote. */
static strings read_cmake_list(struct arena *arena, const char *path, const char *opening)
{
	size_t size;
	const char *text = file_read(arena, path, 1 << 30, &size);
	const char *at = text ? strstr(text, opening) : NULL;
	strings list = {0};

	while (at && *(at += strcspn(at, "\")")) == '"') {
		struct buffer item = {.arena = arena};

		for (at++; *at && *at != '"'; at++) {
			at += *at == '\\' && at[1];
			buffer_add_char(&item, *at);
		}
		at += *at == '"';
		vector_push(arena, &list, buffer_text(&item));
	}
	return list;
}

/* Returns NAME if `step` is a custom target's rule, DIRECTORY/CMakeFiles/NAME; else NULL. */
static const char *get_custom_target_name(const struct step *step)
{
	const char *output = step_get_name(step), *name = path_get_name(output);
	const size_t length = strlen("CMakeFiles/");

	return (size_t)(name - output) >= length && text_starts_with(name - length, "CMakeFiles/")
	               ? name
	               : NULL;
}

/* Groups the target rule `step` with its custom commands, and records its target dependencies. */
static void add_ninja_group(struct graph *graph, struct step *step, const char *name)
{
	struct group *group = graph_add_group(graph, name, strlen(name));

	graph_add_to_group(graph, group, step);
	vector_each (node, &step->order_only_inputs)
		if ((*node)->producer && (*node)->producer->is_phony &&
		    !text_starts_with((*node)->name, OBJECT_ORDER))
			vector_push(graph->arena, &group->order_only_inputs, *node);
	for (size_t i = 0; i < group->members.count; i++) {
		const struct step *member = group->members.items[i];
		const nodes *lists[] = {&member->inputs, &member->order_only_inputs};

		for (size_t list = 0; list < (i ? 1 : COUNT(lists)); list++)
			vector_each (node, lists[list])
				if ((*node)->producer &&
				    !strcmp((*node)->producer->rule, "CUSTOM_COMMAND"))
					graph_add_to_group(graph, group, (*node)->producer);
	}
}

static void group_ninja_steps(struct graph *graph)
{
	vector_each (step, &graph->steps) {
		const char *name = step_get_name(*step);

		if (text_starts_with(name, OBJECT_ORDER))
			add_ninja_group(graph, *step, name + strlen(OBJECT_ORDER));
		else if (get_custom_target_name(*step))
			add_ninja_group(graph, *step, get_custom_target_name(*step));
	}
	vector_each (step, &graph->steps) {
		const struct node *first_input =
			(*step)->inputs.count ? (*step)->inputs.items[0] : NULL;

		vector_each (node, &(*step)->order_only_inputs)
			if ((*node)->producer && text_starts_with((*node)->name, OBJECT_ORDER))
				graph_add_to_group(graph, (*node)->producer->group, *step);
		if (strstr((*step)->rule, "_LINKER") && first_input && first_input->producer)
			graph_add_to_group(graph, first_input->producer->group, *step);
	}
}

/* DependInfo.cmake lists four strings for each depfile: source, output, format and the depfile. */
static void read_depfiles(struct graph *graph, const char *target_directory, const char *directory)
{
	SCOPED_ARENA(scratch);
	strings list =
		read_cmake_list(&scratch, path_join(&scratch, target_directory, "DependInfo.cmake"),
	                        "set(CMAKE_DEPENDS_DEPENDENCY_FILES");

	for (size_t i = 0; i + 3 < list.count; i += 4) {
		struct step *step =
			graph_get_file(graph, graph->directory, list.items[i + 1])->producer;
		depfile_rules rules = {0};

		if (!step)
			continue;
		step->depfile = graph_get_file(graph, graph->directory, list.items[i + 3])->path;
		depfile_read(&scratch, step->depfile, &rules);
		vector_each (rule, &rules) {
			vector_each (name, &rule->inputs) {
				struct file *file = graph_get_file(graph, directory, *name);
				struct node *node = graph_add_node(graph, file->path, file);

				vector_push(graph->arena, &step->discovered, node);
			}
		}
	}
}

/* Returns the files of a target, relative to the directory above its CMakeFiles. */
static strings read_cleaned_names(struct arena *arena, const char *target_directory)
{
	return read_cmake_list(arena, path_join(arena, target_directory, "cmake_clean.cmake"),
	                       "file(REMOVE_RECURSE");
}

static strings list_outputs(struct arena *arena, const char *build_directory)
{
	size_t size;
	char *text = file_read(
		arena, path_join(arena, build_directory, "CMakeFiles/TargetDirectories.txt"),
		INT32_MAX, &size);
	strings paths = {0};

	for (const char *target_directory;
	     (target_directory = strsep(&text, "\n")) && *target_directory;) {
		const strings names = read_cleaned_names(arena, target_directory);
		const char *directory =
			path_resolve(arena, path_join(arena, target_directory, "../.."));

		vector_each (name, &names)
			vector_push(arena, &paths,
			            path_normalize(arena, path_join(arena, directory, *name)));
	}
	return paths;
}

/* Each target has a rule DIRECTORY/CMakeFiles/NAME.dir/all, which starts its sub-makes. */
static void add_make_group(struct graph *graph, struct step *step)
{
	SCOPED_ARENA(scratch);
	const char *target_directory = path_get_directory(&scratch, step_get_file(step)->path);
	const char *directory =
		path_get_directory(&scratch, path_get_directory(&scratch, target_directory));
	strings cleaned = read_cleaned_names(&scratch, target_directory);
	struct group *group =
		graph_add_group(graph, path_get_name(target_directory),
	                        strlen(path_get_name(target_directory)) - strlen(".dir"));

	group->order_only_inputs = step->inputs;
	graph_add_to_group(graph, group, step);
	vector_each (name, &cleaned) {
		struct file *file = graph_get_file(graph, directory, *name);

		file->is_byproduct = true;
		file->group = group;
	}
	read_depfiles(graph, target_directory, directory);
}

/* Each secondary output of a custom command has its own rule, which only touches it. */
static void merge_secondary_output(struct graph *graph, struct step *step)
{
	struct step *producer =
		step->inputs.count == 1 ? step->inputs.items[0]->file->producer : NULL;

	if (!producer || step->lines.count != 1 ||
	    !strstr(step->lines.items[0], " -E touch_nocreate "))
		return;
	step->lines.count = 0;
	step_get_file(step)->producer = producer;

	struct node *output = graph_add_node(graph, step_get_name(step), step_get_file(step));

	output->producer = producer;
	vector_push(graph->arena, &producer->outputs, output);
}

/* The target's rule lists every trigger too, but only the owning command names its prefix. */
static bool is_own_trigger(struct graph *graph, const struct step *step, const char *name)
{
	const char *rule = strstr(name, "CMakeFiles/truedep/");

	if (!rule || !text_ends_with(rule, ".trigger"))
		return false;
	rule = arena_copy(graph->arena, rule, strlen(rule) - strlen(".trigger"));
	vector_each (line, &step->lines)
		if (strstr(*line, rule))
			return true;
	return false;
}

static bool is_check_signal(const char *name)
{
	return text_ends_with(name, "CMakeFiles/truedep/check");
}

/* truedep's CMake package moves a command's inputs to a trigger file. Moves them back. */
static void merge_trigger(struct graph *graph, struct step *step)
{
	vector_each (input, &step->inputs) {
		struct step *trigger = (*input)->file->producer;

		if (!trigger || !is_own_trigger(graph, step, (*input)->name))
			continue;
		(*input)->file->producer = NULL;
		*input = step->inputs.items[--step->inputs.count];
		vector_each (node, &trigger->inputs)
			if (!is_check_signal((*node)->name))
				vector_push(graph->arena, &step->inputs, *node);
		vector_each (node, &trigger->discovered)
			vector_push(graph->arena, &step->discovered, *node);
		step->depfile = step->depfile ? step->depfile : trigger->depfile;
		step->is_triggered = true;
		trigger->lines.count = 0;
		return;
	}
}

static void apply_conventions(struct graph *graph)
{
	if (!graph->is_make) {
		group_ninja_steps(graph);
		return;
	}
	vector_each (step, &graph->steps) {
		if (text_ends_with(step_get_name(*step), ".dir/all"))
			add_make_group(graph, *step);
		else if ((*step)->parent_rule)
			graph_add_to_group(graph, (*step)->parent_rule->group, *step);
		if (is_check_signal(step_get_output(*step)->name)) {
			step_get_output(*step)->file->producer = NULL;
			(*step)->lines.count = (*step)->inputs.count = 0;
		}
		merge_trigger(graph, *step);
		merge_secondary_output(graph, *step);
	}
}

const char *build_find_top_directory(struct arena *arena, const char *directory, strings *targets)
{
	const char *top = directory;
	strings words = {0};

	if (!path_exists_in(arena, directory, "CMakeFiles/CMakeDirectoryInformation.cmake"))
		return directory;
	while (top[1] && !build_is_cmake(top))
		top = path_get_directory(arena, top);
	if (top == directory || !build_is_cmake(top))
		return directory;
	vector_push(arena, &words, "--no-print-directory");
	vector_push(arena, &words, arena_printf(arena, "--directory=%s", directory));
	vector_each (target, targets)
		vector_push(arena, &words, *target);
	*targets = words;
	return top;
}

/* An entry of CMakeCache.txt has the form NAME:TYPE=VALUE. */
static const char *get_cache_entry(struct arena *arena, const char *cache, const char *name)
{
	const char *entry = cache ? strstr(cache, arena_printf(arena, "\n%s:", name)) : NULL;
	const char *value = entry ? strchr(entry, '=') : NULL;

	return value ? arena_copy(arena, value + 1, strcspn(value + 1, "\r\n")) : NULL;
}

static void read_configuration(struct arena *arena, struct build *build)
{
	SCOPED_ARENA(scratch);
	size_t size;
	const char *path = path_join(&scratch, build->directory, cmake_system.marker_file);
	const char *cache = file_read(&scratch, path, INT32_MAX, &size);
	const char *generator = get_cache_entry(&scratch, cache, "CMAKE_GENERATOR");
	const char *source = get_cache_entry(&scratch, cache, "CMAKE_HOME_DIRECTORY");
	const char *cmake = get_cache_entry(&scratch, cache, "CMAKE_COMMAND");
	const char *tool = get_cache_entry(arena, cache, "CMAKE_MAKE_PROGRAM");

	build->source_directory = source ? path_resolve(arena, source) : NULL;
	build->original_directory = get_cache_entry(arena, cache, "CMAKE_CACHEFILE_DIR");
	if (cmake && source && build->original_directory)
		build->configure_command = shell_join_words(
			arena, &(strings){(const char *[]){cmake, "-S", source, "-B",
		                                           build->original_directory},
		                          5});
	if (generator)
		build->is_make = !strstr(generator, "Ninja");

	/* A different version of ninja from the configured one may discard the logs. */
	if (tool && *tool && (*tool != '/' || !access(tool, X_OK)))
		build->tool = tool;
}

static strings list_sources(struct arena *arena, const struct graph *graph)
{
	const char *list = path_join(arena, graph->directory, "CMakeFiles/Makefile.cmake");
	strings paths = read_cmake_list(arena, list, "set(CMAKE_MAKEFILE_DEPENDS");

	vector_each (step, &graph->steps)
		if ((*step)->regenerates && !graph->is_make)
			vector_each (input, &(*step)->inputs)
				vector_push(arena, &paths, (*input)->file->path);
	return paths;
}

static const char *find_source_directory(struct arena *arena, const char *directory)
{
	static const char header[] = "# Install script for directory: ";
	size_t size;
	char *text = file_read(arena, path_join(arena, directory, "cmake_install.cmake"), INT32_MAX,
	                       &size);

	if (!text || !text_starts_with(text, header))
		return NULL;
	return path_resolve(arena, strsep(&text, "\n") + strlen(header));
}

static const char *get_target_name(const struct graph *graph, const struct node *node)
{
	const struct group *group = node->producer->group;

	return group && graph->is_make ? group->name : path_get_name(node->file->path);
}

/* A custom target is CMakeFiles/NAME. Under ninja, only a SYMBOLIC output lacks restat. */
static bool is_action(const struct graph *graph, const struct step *step)
{
	return strstr(step_get_name(step), "CMakeFiles/") || (!graph->is_make && !step->restat);
}

/* Matches the stamp files of ExternalProject. */
static bool is_nested_build(const struct step *step)
{
	const char *output = step_get_name(step);

	return strstr(output, "-stamp/") || text_ends_with(output, "-complete");
}

unsigned cmake_classify_argument(const char *program, const char *argument)
{
	if (!strcmp(argument, "cmake_link_script"))
		return COMMAND_LINK_SCRIPT;
	if (text_is_one_of(argument, "cmake_depends --check-build-system"))
		return COMMAND_CONFIGURE;
	if (strcmp(program, "cmake") != 0)
		return 0;
	if (!strcmp(argument, "--build"))
		return COMMAND_BUILD;
	if (!strcmp(argument, "make_directory"))
		return COMMAND_MKDIR;
	if (text_is_one_of(argument, "cmake_echo_color cmake_progress_start cmake_progress_report"))
		return COMMAND_PROGRESS;
	return text_is_one_of(argument, "rm remove cmake_symlink_library touch_nocreate") ||
	                       text_ends_with(argument, "/cmake_clean_target.cmake")
	               ? COMMAND_FILE_OPERATION
	               : 0;
}

static const struct rule_role rule_roles[] = {
	{"_COMPILER", ROLE_COMPILE},        {"_SCAN", ROLE_COMPILE},
	{"_PREPROCESS", ROLE_COMPILE},      {"_LINKER", ROLE_LINK},
	{"CMAKE_SYMLINK", ROLE_LINK},       {"_DYNDEP", ROLE_BOOKKEEPING},
	{"VERIFY_GLOBS", ROLE_BOOKKEEPING}, {0},
};

#define FIX_WITH_PACKAGE "use truedep_add_custom_command(), which finds its inputs"

const struct build_system cmake_system = {
	.is_generator = true,
	.orders_only_targets = true,
	.duplicates_commands = true,
	.marker_file = "CMakeCache.txt",
	.source_file = "CMakeLists.txt",
	.module_suffix = ".cmake",
	.custom_command = "add_custom_command",
	.target_path = "/CMakeFiles/",
	.internal_files = "CMakeCache.txt CMakeLists.txt",
	.rule_roles = rule_roles,
	.fixes.add_input = "add it to DEPENDS, or " FIX_WITH_PACKAGE,
	.fixes.add_ordering =
		"add it to DEPENDS or the sources; across directories, use add_dependencies()",
	.fixes.write_outputs = "have the command write or touch each OUTPUT, last of all; if it "
			       "makes no file, use add_custom_target()",
	.fixes.declare_output = "add it to OUTPUT or BYPRODUCTS, or have the command remove it",
	.fixes.remove_input = "remove it from DEPENDS, or " FIX_WITH_PACKAGE,
	.fixes.remove_ordering = "remove it from add_dependencies() or DEPENDS",
	.fixes.remove_glob = "drop the glob from DEPENDS, and " FIX_WITH_PACKAGE,
	.read_configuration = read_configuration,
	.apply_conventions = apply_conventions,
	.list_sources = list_sources,
	.list_outputs = list_outputs,
	.find_source_directory = find_source_directory,
	.get_target_name = get_target_name,
	.is_action = is_action,
	.is_nested_build = is_nested_build,
};
