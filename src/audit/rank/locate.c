/*
 * Finds the line that the user would edit. CMake and Meson do not record where a command is
 * defined, so this is a heuristic search of their files.
 */
#include "audit/rank/rank.h"

#include "audit/project.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

enum {
	MAX_FILE_BYTES = 64 << 20
};

struct source {
	const char *path, *text;
	VECTOR(const char *) lines; /* where each starts */
};

/* A file that cannot be read is empty. */
static const struct source *load_source(struct audit *audit, const char *path)
{
	struct source *source = map_get(&audit->locations, path);
	size_t size;

	if (source)
		return source;
	source = arena_new(audit->arena, struct source);
	source->path = path;
	source->text = file_read(audit->arena, path, MAX_FILE_BYTES, &size);
	if (!source->text)
		source->text = "";
	for (const char *line = source->text; *line; line += *line == '\n') {
		vector_push(audit->arena, &source->lines, line);
		line = strchrnul(line, '\n');
	}
	map_put(audit->arena, &audit->locations, path, source);
	return source;
}

static struct location get_location(const struct source *source, const char *at)
{
	size_t low = 0;

	for (size_t high = source->lines.count; low + 1 < high;)
		*(source->lines.items[(low + high) / 2] <= at ? &low : &high) = (low + high) / 2;
	return (struct location){source->path, (uint32_t)low + 1};
}

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static const char *find_word(const struct source *source, const char *from, const char *word)
{
	for (const char *at = from; *word && (at = strstr(at, word)); at++)
		if ((at == source->text || !is_name_char(at[-1])) &&
		    !is_name_char(at[strlen(word)]))
			return at;
	return NULL;
}

/* Whether the nearest keyword before a name is the one that introduces outputs. */
static bool follows_output_keyword(const struct source *source, const char *at)
{
	static const char *const others[] = {"DEPENDS", "COMMAND", "input",
	                                     "command", "depend",  ")"};

	while (at-- > source->text) {
		if (!strncasecmp(at, "output", strlen("output")))
			return true;
		for (size_t i = 0; i < COUNT(others); i++)
			if (text_starts_with(at, others[i]))
				return false;
	}
	return false;
}

static const char *find_output(const struct source *source, const char *name)
{
	const char *first = find_word(source, source->text, name);

	for (const char *at = first; at; at = find_word(source, at + 1, name))
		if (follows_output_keyword(source, at))
			return at;
	return first;
}

/* Returns the build directory of `step`'s target, or a directory below it. */
static const char *get_target_directory(struct audit *audit, const struct step *step)
{
	const char *marker = audit->build.system->target_path;
	const char *path = step_get_file(step)->path;

	for (size_t i = marker && step->group ? step->group->members.count : 0;
	     i-- && !strstr(path, marker);) {
		const char *other = step_get_file(step->group->members.items[i])->path;

		if (strstr(other, marker))
			path = other;
	}
	return path_get_directory(audit->arena, path);
}

/* Returns the CMakeLists.txt or meson.build of a build `directory`, or of its nearest ancestor. */
static const struct source *find_defining_file(struct audit *audit, const char *directory)
{
	struct arena *arena = audit->arena;
	const struct build_system *system = audit->build.system;
	const char *inside = path_below(directory, audit->directory), *sources = NULL;
	const struct source *source = map_get(&audit->locations, directory);

	if (source)
		return source;
	if (inside && *inside && system->find_source_directory)
		sources = system->find_source_directory(arena, directory);
	if (!sources)
		sources = path_join(arena, audit->build.source_directory, inside ? inside : "");
	source = load_source(audit,
	                     path_normalize(arena, path_join(arena, sources, system->source_file)));
	if (!*source->text && inside && *inside)
		source = find_defining_file(audit, path_get_directory(arena, directory));
	map_put(arena, &audit->locations, directory, (void *)source);
	return source;
}

static struct location find_definition(struct audit *audit, const struct step *step)
{
	const struct source *source = find_defining_file(audit, get_target_directory(audit, step));
	const char *at = find_output(source, path_get_name(step_get_name(step)));

	if (!at && audit_get_role(audit, step) == ROLE_GENERATOR)
		at = strstr(source->text, audit->build.system->custom_command);
	vector_each (input, &step->inputs)
		if (!at)
			at = find_word(source, source->text, path_get_name((*input)->name));
	if (!at && step->group)
		at = find_word(source, source->text, path_get_name(step->group->name));
	return *source->text ? get_location(source, at ? at : source->text) : (struct location){0};
}

/* make gives the line of the recipe; the prerequisites are on the rule's line above it. */
static struct location find_rule_line(struct audit *audit, struct location recipe)
{
	const struct source *source = load_source(audit, recipe.path);

	while (recipe.line > 1 && recipe.line <= source->lines.count) {
		const char *line = source->lines.items[recipe.line - 1];
		bool continues = line - source->text >= 2 && line[-2] == '\\';

		if (!continues && !strchr("\t#\n", *line))
			break;
		recipe.line--;
	}
	return recipe;
}

struct location locate_step(struct audit *audit, const struct step *step)
{
	struct location *cached = &audit_get_step(audit, step)->location;

	if (cached->path)
		return *cached;
	if (audit->build.source_directory)
		return *cached = find_definition(audit, step);
	return *cached = audit->build.is_make && step->location.path
	                         ? find_rule_line(audit, step->location)
	                         : step->location;
}

struct location locate_finding(struct audit *audit, const struct finding *finding)
{
	const struct step *step = finding->step;
	const char *name = finding->name;
	struct location own = locate_step(audit, step);
	const struct source *source = name && audit->build.source_directory && own.path
	                                      ? load_source(audit, own.path)
	                                      : NULL;
	const char *at = source ? source->lines.items[own.line - 1] : NULL;
	struct location found = own;

	/* Prefer a line that also names the step's target, as add_dependencies() does. */
	for (bool first = true; at && (at = find_word(source, at, name)); at++, first = false) {
		struct location here = get_location(source, at);
		const char *target = step->group
		                             ? find_word(source, source->lines.items[here.line - 1],
		                                         step->group->name)
		                             : NULL;

		if (target && target < at)
			return here;
		if (first)
			found = here;
	}
	return found;
}

/* Updates `found` if `path` has a better match: by recursion, directory name and position. */
static void search_glob(struct audit *audit, const char *path, const struct glob *glob, int bonus,
                        int *best, struct location *found)
{
	const struct source *source = load_source(audit, path);
	const char *command = audit->build.system->custom_command;
	const char *pattern = arena_printf(audit->arena, "*%s", glob->suffix);

	for (const char *at = source->text; (at = strstr(at, pattern)); at++) {
		struct location location = get_location(source, at);
		const char *line = source->lines.items[location.line - 1];
		const char *before = arena_copy(audit->arena, line, (size_t)(at - line));
		bool recursive = strstr(before, "GLOB_RECURSE") || strstr(before, "find ");
		int score = 1 + bonus + 4 * (recursive == glob->recursive) +
		            (strstr(before, path_get_name(glob->directory)) != NULL) +
		            (command && strstr(at, command));

		if (score > *best && !is_name_char(at[strlen(pattern)]) && !strchr(before, '#')) {
			*best = score;
			*found = location;
		}
	}
}

struct location locate_glob(struct audit *audit, const struct step *step, const struct glob *glob)
{
	struct location found = locate_step(audit, step);
	const struct build_system *system = audit->build.system;
	int best = 0;

	if (found.path)
		search_glob(audit, found.path, glob, 2, &best, &found);
	if (system->list_sources && !audit->build_files.count)
		audit->build_files = system->list_sources(audit->arena, audit->graph);
	vector_each (path, &audit->build_files)
		if (**path == '/' && text_ends_with(*path, system->module_suffix) &&
		    project_contains(audit, *path))
			search_glob(audit, *path, glob, 0, &best, &found);
	return found;
}
