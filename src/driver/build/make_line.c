#include "driver/build/make_line.h"

#include "base/map.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/text.h"
#include "driver/build/pass.h"
#include "graph/role.h"
#include "graph/shell.h"

/* From make 4.4, $(shell) in a recipe gets the recipe's variables. make reads it from a pipe. */
static bool is_shell_function(struct arena *arena)
{
	struct stat ours, makes;

	return !fstat(STDOUT_FILENO, &ours) && S_ISFIFO(ours.st_mode) &&
	       (stat(arena_printf(arena, "/proc/%d/fd/1", procfs_get_parent_pid()), &makes) ||
	        makes.st_ino != ours.st_ino || makes.st_dev != ours.st_dev);
}

/* make runs a simple command itself, and any other as `$(SHELL) $(.SHELLFLAGS) LINE`. */
static const char *get_text(struct arena *arena, const strings *command)
{
	const char *flags = command->count > 2 ? command->items[command->count - 2] : "";

	for (size_t i = 0; *flags == '-' && strchr(flags, 'c') && i + 2 < command->count && i < 2;
	     i++)
		if (text_ends_with(command->items[i], "sh"))
			return rule_normalize_line(arena, command->items[command->count - 1]);
	return shell_join_words(arena, command);
}

bool make_line_read(struct arena *arena, const strings *command, struct make_line *line)
{
	const char *name = getenv(BUILD_TARGET_VARIABLE), *directory = path_get_cwd(arena);
	char *parents = arena_strdup(arena, getenv(BUILD_PARENTS_VARIABLE) ?: "");

	if (!name || !directory || is_shell_function(arena))
		return false;
	*line = (struct make_line){
		.rule = {.rule.target_name = name, .directory = directory},
		.text = get_text(arena, command),
		.inputs = getenv(BUILD_INPUTS_VARIABLE),
		.newer_inputs = getenv(BUILD_NEWER_INPUTS_VARIABLE),
	};
	line->kinds = role_classify_line(line->text);
	/* Such a line builds a program for the recipe's own use. */
	if (line->kinds == COMMAND_LINK && !strstr(line->text, path_get_name(name)))
		line->kinds |= COMMAND_OTHER;
	line->only_prints = rule_line_only_prints(line->text, line->kinds);
	line->rule.is_unskippable = !line->inputs;
	line->rule.rule.newer_inputs =
		line->inputs && line->newer_inputs &&
				strlen(line->inputs) <= strlen(line->newer_inputs)
			? NEWER_INPUTS_ALL
			: NEWER_INPUTS_SOME;
	vector_push(arena, &line->rule.outputs,
	            path_resolve_parent(arena, path_join(arena, directory, name)));
	for (char *fields; (fields = strsep(&parents, "\n"));) {
		const char *path = strsep(&fields, "\t"), *parent_directory = strsep(&fields, "\t");

		if (*path == '/')
			vector_push(arena, &line->rule.rule.parent_targets,
			            (struct parent_target){path, parent_directory, fields});
	}
	return true;
}

strings make_line_resolve_names(struct arena *arena, const struct make_line *line,
                                const char *names)
{
	char *rest = arena_strdup(arena, names ?: "");
	struct map directories = {0};
	strings paths = {0};

	for (const char *name; (name = strsep(&rest, " "));) {
		const char *path = path_join(arena, line->rule.directory, name),
			   *directory = path_get_directory(arena, path);

		if (!*name)
			continue;
		if (!map_get(&directories, directory))
			map_put(arena, &directories, directory, path_resolve(arena, directory));
		vector_push(arena, &paths,
		            path_normalize(arena, path_join(arena, map_get(&directories, directory),
		                                            path_get_name(path))));
	}
	return paths;
}

const char *make_line_get_first_input(struct arena *arena, const struct make_line *line)
{
	const char *names = line->inputs ?: "";
	const strings paths =
		make_line_resolve_names(arena, line, arena_copy(arena, names, strcspn(names, " ")));

	return paths.count ? paths.items[0] : NULL;
}

static void add_parent(struct buffer *text, const struct parent_target *parent)
{
	buffer_add_text(text, parent->path);
	if (parent->name)
		buffer_printf(text, "\t%s\t%s", parent->directory, parent->name);
	buffer_add_char(text, '\n');
}

void make_line_export_parents(struct arena *arena, const struct make_line *line,
                              bool includes_target)
{
	const struct build_rule *rule = &line->rule;
	const bool has_inputs = !line->inputs || *line->inputs;
	struct buffer text = {.arena = arena};

	if (includes_target)
		add_parent(&text,
		           &(struct parent_target){rule->outputs.items[0], rule->directory,
		                                   has_inputs ? NULL : rule->rule.target_name});
	vector_each (parent, &rule->rule.parent_targets)
		add_parent(&text, parent);
	setenv(BUILD_PARENTS_VARIABLE, buffer_text(&text), true);
}
