#include "config/settings.h"

#include "base/file.h"
#include "base/path.h"
#include "config/path_filter.h"
#include "config/yaml_reader.h"

#define FILE_NAME "truedep.yaml"

enum {
	MAX_FILE_SIZE_MIB = 1
};

static const char *read_glob(struct yaml_reader *reader, const char *what)
{
	return path_filter_resolve_glob(reader->arena,
	                                path_get_directory(reader->arena, reader->name),
	                                yaml_text(reader, what));
}

static void read_ignore(struct yaml_reader *reader, strings *globs)
{
	if (yaml_enter_list(reader, "ignore", "ignore: [\"**/*.log\"]"))
		while (yaml_next_item(reader))
			vector_push(reader->arena, globs, read_glob(reader, "a glob"));
}

static void read_variable_names(struct yaml_reader *reader, const char *key, strings *globs)
{
	if (!yaml_enter_list(reader, key,
	                     arena_printf(reader->arena, "%s: [NAME, \"PREFIX_*\"]", key)))
		return;
	while (yaml_next_item(reader)) {
		const char *glob = yaml_text(reader, "a variable name");

		/* The text is not quoted, since it may hold a value. */
		if (!*glob || strpbrk(glob, "=$ ,"))
			yaml_fail(reader,
			          "each item of %s must be one variable name or glob, without '=', "
			          "'$', ',' or spaces",
			          key);
		vector_push(reader->arena, globs, glob);
	}
}

static void read_environment(struct yaml_reader *reader, struct environment_policy *policy)
{
	struct map seen = {0};

	if (!yaml_enter_mapping(reader, "env", "env: {track: [FLAVOUR]}"))
		return;
	for (const char *key; (key = yaml_next_key(reader, &seen));) {
		if (!strcmp(key, "track")) {
			read_variable_names(reader, key, &policy->tracked);
		} else if (!strcmp(key, "ignore")) {
			read_variable_names(reader, key, &policy->ignored);
		} else if (!strcmp(key, "only")) {
			/* No name matches this, so an empty list allows no variable. */
			vector_push(reader->arena, &policy->allowed, "=");
			read_variable_names(reader, key, &policy->allowed);
		} else {
			yaml_fail(reader, "unknown key '%s'; env takes track, ignore and only",
			          key);
		}
	}
}

/* Returns whether the value is `yes`. */
static bool read_either(struct yaml_reader *reader, const char *key, const char *yes,
                        const char *no)
{
	const char *value = yaml_text(reader, key);

	if (strcasecmp(value, yes) != 0 && strcasecmp(value, no) != 0)
		yaml_fail(reader, "%s must be %s or %s, not '%s'", key, yes, no, value);
	return !strcasecmp(value, yes);
}

static struct tool_settings read_tool(struct yaml_reader *reader, const char *name)
{
	struct tool_settings tool = {name};
	struct map seen = {0};

	if (!yaml_enter_mapping(reader, name, "{always-check: true}"))
		return tool;
	for (const char *key; (key = yaml_next_key(reader, &seen));) {
		if (!strcmp(key, "ignore"))
			read_ignore(reader, &tool.ignored);
		else if (!strcmp(key, "env"))
			read_environment(reader, &tool.environment);
		else if (!strcmp(key, "always-check"))
			tool.always_check = read_either(reader, key, "true", "false");
		else if (!strcmp(key, "tracer"))
			tool.shim_only = read_either(reader, key, "shim", "auto");
		else
			yaml_fail(reader,
			          "unknown key '%s'; a tool takes ignore, env, always-check and "
			          "tracer",
			          key);
	}
	return tool;
}

static void read_tools(struct yaml_reader *reader, struct settings *settings)
{
	struct map seen = {0};

	if (yaml_enter_mapping(reader, "tools", "tools: {protoc: {always-check: true}}"))
		for (const char *name; (name = yaml_next_key(reader, &seen));)
			vector_push(reader->arena, &settings->tools, read_tool(reader, name));
}

static struct accepted_finding read_finding(struct yaml_reader *reader)
{
	struct accepted_finding finding = {0};
	struct map seen = {0};
	bool entered = yaml_enter_mapping(reader, "an accepted finding",
	                                  "{kind: unused-input, path: \"docs/**\"}");

	finding.line = reader->line;
	for (const char *key; entered && (key = yaml_next_key(reader, &seen));) {
		if (!strcmp(key, "kind"))
			finding.kind = yaml_text(reader, key);
		else if (!strcmp(key, "output"))
			finding.output = yaml_text(reader, key);
		else if (!strcmp(key, "path"))
			finding.path = read_glob(reader, key);
		else if (!strcmp(key, "reason"))
			finding.reason = yaml_text(reader, key);
		else
			yaml_fail(reader,
			          "unknown key '%s'; a finding takes kind, output, path and reason",
			          key);
	}
	reader->line = finding.line;
	if (!finding.kind && !finding.output && !finding.path)
		yaml_fail(reader,
		          "this would accept every finding; give a kind, an output or a path");
	return finding;
}

static void read_accepted(struct yaml_reader *reader, struct settings *settings)
{
	if (yaml_enter_list(reader, "accept", "accept: [{kind: unused-input}]"))
		while (yaml_next_item(reader))
			vector_push(reader->arena, &settings->accepted, read_finding(reader));
}

bool settings_parse(struct arena *arena, const char *text, size_t size, struct settings *settings,
                    struct error *error)
{
	struct yaml_reader reader;
	struct map seen = {0};

	yaml_open(&reader, arena, settings->path, text, size, error);

	bool entered = yaml_enter_mapping(&reader, "the file", "ignore: [\"**/*.log\"]");

	for (const char *key; entered && (key = yaml_next_key(&reader, &seen));) {
		if (!strcmp(key, "ignore"))
			read_ignore(&reader, &settings->general.ignored);
		else if (!strcmp(key, "env"))
			read_environment(&reader, &settings->general.environment);
		else if (!strcmp(key, "tools"))
			read_tools(&reader, settings);
		else if (!strcmp(key, "accept"))
			read_accepted(&reader, settings);
		else
			yaml_fail(&reader,
			          "unknown key '%s'; the keys are ignore, env, tools and accept",
			          key);
	}
	return yaml_close(&reader);
}

bool settings_load(struct arena *arena, const char *directory, struct settings *settings,
                   struct error *error)
{
	*settings = (struct settings){0};
	for (;; directory = path_get_directory(arena, directory)) {
		const char *path = path_join(arena, directory, FILE_NAME);
		size_t size;
		const char *text = file_read(arena, path, (size_t)MAX_FILE_SIZE_MIB << 20, &size);

		if (text) {
			settings->path = path;
			return settings_parse(arena, text, size, settings, error);
		}
		if (errno == EFBIG)
			return error_set(
				error,
				"%s is larger than the limit of %d MiB; use fewer, wider globs",
				path, MAX_FILE_SIZE_MIB);
		if (errno != ENOENT)
			return error_system(error, "cannot read %s", path);
		vector_push(arena, &settings->searched, path);
		if (!directory[1])
			return true;
	}
}

/* A tool is named by the last component of any word, even within a shell line. */
static bool is_named(const char *tool, const strings *words)
{
	static const char breaks[] = " \t\n;|&()'\"`";

	vector_each (word, words)
		for (const char *at = *word; (at = strstr(at, tool)); at++)
			if ((at == *word || at[-1] == '/' || strchr(breaks, at[-1])) &&
			    strchr(breaks, at[strlen(tool)]))
				return true;
	return false;
}

static void append_all(struct arena *arena, strings *list, const strings *more)
{
	vector_each (text, more)
		vector_push(arena, list, *text);
}

static void merge_tool(struct arena *arena, struct tool_settings *merged,
                       const struct tool_settings *tool)
{
	merged->always_check |= tool->always_check;
	merged->shim_only |= tool->shim_only;
	append_all(arena, &merged->ignored, &tool->ignored);
	append_all(arena, &merged->environment.tracked, &tool->environment.tracked);
	append_all(arena, &merged->environment.ignored, &tool->environment.ignored);
	append_all(arena, &merged->environment.allowed, &tool->environment.allowed);
}

struct tool_settings settings_for_command(struct arena *arena, const struct settings *settings,
                                          const strings *words)
{
	struct tool_settings merged = {0};

	merge_tool(arena, &merged, &settings->general);
	vector_each (tool, &settings->tools)
		if (is_named(tool->name, words))
			merge_tool(arena, &merged, tool);
	return merged;
}
