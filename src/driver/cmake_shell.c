#include "driver/cmake_shell.h"

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/text.h"
#include "driver/caller.h"

#define MARKER "|| exit && : "
#define TRANSFORM " -E cmake_transform_depfile "
#define TRANSFORMED "/CMakeFiles/d/"

enum {
	MAX_SCRIPT_SIZE = 256 << 20,
};

/* What follows the marker and the `#`, which CMake may have quoted; or NULL. */
static const char *skip_marker(const char *text)
{
	const char *marker = text ? strstr(text, MARKER) : NULL;

	if (!marker)
		return NULL;
	marker += strlen(MARKER);
	return marker + strcspn(marker, " \n");
}

/* The shell is the parent, unless the project has a RULE_LAUNCH_CUSTOM. */
static bool find_text(struct arena *arena, const struct cmake_rule *rule,
                      struct cmake_script *script, struct error *error)
{
	strings words;
	size_t size;

	*script = (struct cmake_script){0};
	for (pid_t pid = procfs_get_own_pid(); caller_read_parent(arena, &pid, &words);) {
		if (words.count < 3)
			continue;
		script->text = skip_marker(words.items[words.count - 1]);
		/* For Ninja, CMake runs a long command as `/bin/sh FILE HASH`. */
		if (!script->text && words.count == 3 && text_ends_with(words.items[1], ".sh"))
			script->text = skip_marker(file_read(
				arena, path_join(arena, rule->top_directory, words.items[1]),
				MAX_SCRIPT_SIZE, &size));
		script->shell = words.items[0];
		if (script->text)
			return true;
	}
	return error_set(error, "found no shell with a custom command; 'truedep cmake' is only for "
	                        "the rules that CMake writes, and needs /proc");
}

/* The last `needle` that starts before `end`, or NULL. */
static const char *find_last(const char *text, const char *end, const char *needle)
{
	const char *last = NULL;

	for (; (text = strstr(text, needle)) && text < end; text++)
		last = text;
	return last;
}

bool cmake_shell_read_all(struct arena *arena, const struct cmake_rule *rule,
                          struct cmake_script *script, struct error *error)
{
	if (!find_text(arena, rule, script, error))
		return false;

	const char *text = script->text, *end = strchr(text, '\0');
	bool from_file = *text == '\n';
	const char *separator = from_file ? "\n" : " && ";
	const char *transform = find_last(text, end, TRANSFORM);
	const char *name = transform ? find_last(transform, end, TRANSFORMED) : NULL;

	if (name && (transform = find_last(text, transform, separator))) {
		end = transform;
		script->ninja_depfile = arena_printf(arena, "%s%.*s", rule->top_directory,
		                                     (int)strcspn(name, "\"\n"), name);
	}
	text = text < end ? text + strlen(separator) : end;
	script->text =
		arena_printf(arena, "%s%.*s", from_file ? "set -e\n" : "", (int)(end - text), text);
	return true;
}

bool cmake_shell_read_line(struct arena *arena, const struct cmake_rule *rule, size_t line,
                           struct cmake_script *script, struct error *error)
{
	if (!line || line > rule->programs.count)
		return error_set(error, "the rule for %s has no line %zu; run CMake again",
		                 rule->outputs.items[0], line);
	if (!find_text(arena, rule, script, error))
		return false;

	const char *text = script->text + (*script->text == ' ');
	strings program = cmake_split_list(arena, rule->programs.items[line - 1]);
	struct buffer command = {.arena = arena};

	/* CMake leaves out a command whose first word is empty. */
	if (*text == ' ' || text_starts_with(text, "\"\" ") || !strcmp(text, "\"\""))
		text = "";

	/* These are for make, which would have found them at the start of the line. */
	size_t prefix_length = strspn(text, "@+-");
	bool may_fail = memchr(text, '-', prefix_length);

	text += prefix_length;
	vector_each (word, &program)
		buffer_printf(&command, "%s%s", command.length ? " " : "",
		              text_quote_for_shell(arena, *word));
	buffer_add_text(&command, program.count ? strchrnul(text, ' ') : text);
	script->text = may_fail ? arena_printf(arena, "( %s\n) || :", buffer_text(&command))
	                        : buffer_text(&command);
	return true;
}

static const char *get_line_path(struct arena *arena, const struct cmake_rule *rule, size_t line)
{
	return arena_printf(arena, "%s.%zu", rule->trigger, line);
}

bool cmake_shell_join_lines(struct arena *arena, const struct cmake_rule *rule, size_t line,
                            struct cmake_script *script, struct error *error)
{
	const char *last_line = script->text;
	struct buffer all = {.arena = arena};
	size_t size;

	if (line < rule->programs.count) {
		script->text = NULL;
		struct atomic_file atomic_file;

		return atomic_file_open_private(arena, &atomic_file,
		                                get_line_path(arena, rule, line), error) &&
		       atomic_file_finish(
			       &atomic_file,
			       file_write_all(atomic_file.fd, last_line, strlen(last_line)), error);
	}
	for (size_t i = 1; i < line; i++) {
		const char *path = get_line_path(arena, rule, i);
		const char *text = file_read(arena, path, MAX_SCRIPT_SIZE, &size);

		if (!text)
			return error_system(error, "cannot read %s", path);
		if (*text)
			buffer_printf(&all, "( %s\n) || exit\n", text);
	}
	buffer_add_text(&all, last_line);
	script->text = buffer_text(&all);
	return true;
}
