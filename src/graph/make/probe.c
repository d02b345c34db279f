#include "graph/make/probe.h"

#include "base/buffer.h"
#include "base/digest.h"
#include "base/path.h"
#include "base/text.h"
#include "graph/shell.h"
#include "intercept/event_log.h"

#include <fcntl.h>
#include <stdio.h>

#define STEP_VARIABLE "TRUEDEP_MAKE_STEP="
#define SHELL_VARIABLE "TRUEDEP_MAKE_SHELL="

/*
 * $(shell) also goes through .SHELLFLAGS, but must really run, without the probe's flags. The hook
 * detects it by its stdout being a pipe. CMake's progress lines are skipped for speed.
 */
#define HOOK_SCRIPT \
	"if [ -p /proc/self/fd/1 ]; then printf '%%s\\n' \"$1\" >>/proc/self/fd/%d\n" \
	"unset MAKEFLAGS MFLAGS; eval \"set --; $1\"; exit; fi\n" \
	"case $1 in *' -E cmake_echo_color '*|*' -E cmake_progress_'*) exit;; esac\n" \
	"exec %s \"$1\"\n"

struct environments {
	strings recorded, for_recipe;
};

bool make_probe_open(struct arena *arena, struct make_probe *probe, struct error *error)
{
	const char *executable = path_read_link(arena, "/proc/self/exe");

	*probe = (struct make_probe){.arena = arena,
	                             .hook_fd = capture_open(),
	                             .records_fd = capture_open(),
	                             .functions_fd = capture_open(),
	                             .output_fd = capture_open(),
	                             .errors_fd = capture_open()};
	if (!executable || probe->errors_fd < 0 || fcntl(probe->hook_fd, F_SETFD, 0) ||
	    fcntl(probe->functions_fd, F_SETFD, 0) || fcntl(probe->records_fd, F_SETFD, 0))
		return error_system(error, "cannot create the make hook");
	probe->hook_command =
		arena_printf(arena, "%s " MAKE_HOOK_COMMAND " /proc/self/fd/%d",
	                     text_quote_for_shell(arena, executable), probe->records_fd);

	const char *script =
		arena_printf(arena, HOOK_SCRIPT, probe->functions_fd, probe->hook_command);

	return file_write_all(probe->hook_fd, script, strlen(script)) ||
	       error_system(error, "cannot create the make hook");
}

void make_probe_close(struct make_probe *probe)
{
	descriptor_close(&probe->hook_fd);
	descriptor_close(&probe->records_fd);
	descriptor_close(&probe->functions_fd);
	descriptor_close(&probe->output_fd);
	descriptor_close(&probe->errors_fd);
}

/* A record is NUL-terminated strings: directory, word count, words, environment, "". */
bool make_probe_note(struct arena *arena, const strings *words, struct error *error)
{
	SCOPED_DESCRIPTOR fd = open(words->items[0], O_WRONLY | O_APPEND | O_CLOEXEC);
	const char *directory = path_get_cwd(arena);
	struct buffer record = {.arena = arena};

	buffer_printf(&record, "%s%c%zu%c", directory ?: "/", 0, words->count - 1, 0);
	for (size_t i = 1; i < words->count; i++)
		buffer_add(&record, words->items[i], strlen(words->items[i]) + 1);
	for (char **variable = environ; *variable; variable++)
		if (**variable)
			buffer_add(&record, *variable, strlen(*variable) + 1);
	buffer_add_char(&record, '\0');
	return (fd >= 0 && file_write_all(fd, record.data, record.length)) ||
	       error_system(error, "cannot write to %s", words->items[0]);
}

static void terminate_list(struct arena *arena, strings *list)
{
	vector_push(arena, list, NULL);
	list->count--;
}

/* Most lines share an environment, so environments are deduplicated by hash. */
static const struct environments *intern_environment(struct make_probe *probe,
                                                     const strings *variables)
{
	struct arena *arena = probe->arena;
	const char *language = getenv("LANGUAGE");
	XXH64_hash_t hash = 0;

	vector_each (variable, variables)
		hash = XXH3_64bits_withSeed(*variable, strlen(*variable), hash);

	const char *key = arena_printf(arena, "%llx", (unsigned long long)hash);
	struct environments *interned = map_get(&probe->environments, key);

	if (interned)
		return interned;
	interned = arena_new(arena, struct environments);
	vector_each (item, variables) {
		const char *variable = arena_strdup(arena, *item);

		vector_push(arena, &interned->recorded, variable);
		if (!strcmp(variable, "LANGUAGE=C"))
			variable = language ? arena_printf(arena, "LANGUAGE=%s", language) : NULL;
		if (variable && !text_starts_with(variable, "MAKEFLAGS=") &&
		    !text_starts_with(variable, "MFLAGS=") &&
		    !text_starts_with(variable, "MAKEOVERRIDES="))
			vector_push(arena, &interned->for_recipe, variable);
	}
	terminate_list(arena, &interned->recorded);
	terminate_list(arena, &interned->for_recipe);
	map_put(arena, &probe->environments, key, interned);
	return interned;
}

static struct make_command read_record(struct make_probe *probe, const char **pos, const char *end,
                                       struct arena *scratch)
{
	struct arena *arena = probe->arena;
	struct make_command command = {.directory = arena_strdup(arena, text_read_next(pos, end)),
	                               .target = ""};
	strings variables = {0};

	for (size_t count = strtoul(text_read_next(pos, end), NULL, 10); count && *pos < end;
	     count--)
		vector_push(arena, &command.words, arena_strdup(arena, text_read_next(pos, end)));
	terminate_list(arena, &command.words);
	for (const char *variable; *(variable = text_read_next(pos, end));) {
		char *target;

		if (text_starts_with(variable, EVENT_LOG_VARIABLE "="))
			continue;
		if (text_starts_with(variable, STEP_VARIABLE)) {
			command.explicit_input_count =
				strtoul(variable + strlen(STEP_VARIABLE), &target, 10);
			command.target = arena_strdup(arena, target + (*target == ' '));
		} else if (!text_starts_with(variable, SHELL_VARIABLE)) {
			vector_push(scratch, &variables, variable);
		} else if (strcmp(variable, SHELL_VARIABLE "/bin/sh") != 0) {
			command.shell = arena_strdup(arena, variable + strlen(SHELL_VARIABLE));
		}
	}

	const struct environments *interned = intern_environment(probe, &variables);

	command.environment = (char *const *)interned->recorded.items;
	command.recipe_environment = (char *const *)interned->for_recipe.items;
	return command;
}

static void read_records(struct make_probe *probe, make_commands *commands)
{
	SCOPED_ARENA(scratch);
	size_t size;
	const char *pos = capture_take(&scratch, probe->records_fd, &size), *end = pos + size;

	while (pos < end) {
		struct make_command command = read_record(probe, &pos, end, &scratch);

		if (command.words.count)
			vector_push(probe->arena, commands, command);
	}
}

static int run_command(struct make_probe *probe, const struct make_command *command,
                       const char *const *argv, struct arena *scratch)
{
	strings environment = {0};

	/* make would translate the database otherwise. */
	vector_push(scratch, &environment, "LANGUAGE=C");
	for (char *const *variable = command->environment ?: environ; *variable; variable++)
		if (!text_starts_with(*variable, "LANGUAGE="))
			vector_push(scratch, &environment, *variable);
	terminate_list(scratch, &environment);

	const struct subprocess process = {.argv = (char *const *)argv,
	                                   .environment = (char *const *)environment.items,
	                                   .directory = command->directory,
	                                   .output = probe->output_fd,
	                                   .errors = probe->errors_fd};

	return probe->guard ? make_guard_run(probe->guard, &process) : subprocess_run(&process);
}

static size_t count_make_commands(struct arena *arena, const char *text)
{
	shell_commands commands = {0};
	size_t count = 0;

	shell_split(arena, text, &commands);
	vector_each (command, &commands)
		count += shell_is_make(command);
	return count;
}

/* `make -n` prints every line before its database, whether or not it runs it. */
static bool has_unrecorded_make(struct arena *arena, const char *output, const make_commands *lines)
{
	char *rest = arena_copy(
		arena, output,
		(size_t)((strstr(output, "# Make data base, printed") ?: output) - output));
	size_t printed_count = 0, recorded_count = 0;

	for (const char *line; (line = strsep(&rest, "\n"));)
		printed_count += strstr(line, "make") ? count_make_commands(arena, line) : 0;
	vector_each (line, lines)
		recorded_count += count_make_commands(arena, line->words.items[0]);
	return printed_count > recorded_count;
}

const char *make_probe_run(struct make_probe *probe, const struct make_command *command,
                           struct arena *scratch, struct make_database *database,
                           make_commands *lines)
{
	/* -B records up-to-date recipes too. -n runs only the lines that have $(MAKE). */
	static const char *const options[] = {
		[LOAD_TOP_LEVEL] = "-kps", [LOAD_TARGETS] = "-knps", [LOAD_ALL] = "-Bkps"};
	strings argv = {0};
	size_t size;

	/* An unlimited -j needs no jobserver, which would make each environment differ. */
	vector_push(scratch, &argv, command->words.items[0]);
	vector_push(scratch, &argv, "-j");
	vector_push(scratch, &argv, options[probe->depth]);
	for (size_t i = 1; i < command->words.count; i++)
		vector_push(scratch, &argv, command->words.items[i]);
	vector_push(scratch, &argv,
	            arena_printf(scratch, ".SHELLFLAGS=/proc/self/fd/%d", probe->hook_fd));
	vector_push(scratch, &argv, STEP_VARIABLE "$(words $+) $@");
	vector_push(scratch, &argv, SHELL_VARIABLE "$(SHELL)");
	terminate_list(scratch, &argv);

	int status = run_command(probe, command, argv.items, scratch), saved_errno = errno;
	const char *text = capture_take(scratch, probe->output_fd, &size);
	const char *error_output = capture_take(scratch, probe->errors_fd, NULL);

	make_database_parse(scratch, text, size, database);
	read_records(probe, lines);
	if (status < 0)
		return arena_printf(probe->arena, "cannot run %s: %s", argv.items[0],
		                    strerror(saved_errno));
	if (database->shell_flags && !strstr(database->shell_flags, "/proc/self/fd/"))
		return "`override .SHELLFLAGS` hides its recipes; drop the `override`";
	probe->has_hidden_submakes |=
		probe->depth == LOAD_TARGETS && has_unrecorded_make(scratch, text, lines);
	return status ? capture_tail(probe->arena, error_output, 1) : NULL;
}

bool make_probe_find_submakes(struct make_probe *probe, const struct make_command *line,
                              make_commands *submakes)
{
	SCOPED_ARENA(scratch);
	const char *script =
		shell_intercept_make(&scratch, line->words.items[0], probe->hook_command);

	if (!script)
		return false;
	if (line->shell)
		script = arena_printf(&scratch, "%s -c %s", line->shell,
		                      text_quote_for_shell(&scratch, script));
	run_command(probe, line, (const char *[]){"/bin/sh", "-c", script, NULL}, &scratch);
	capture_take(&scratch, probe->output_fd, NULL);
	capture_take(&scratch, probe->errors_fd, NULL);
	read_records(probe, submakes);
	return true;
}

static void record_file_functions(const struct make_probe *probe, const char *text)
{
	for (const char *pos = text; (pos = strstr(pos, "file ")); pos++)
		if (pos > text && strchr("({", pos[-1]))
			dprintf(probe->functions_fd, "%.*s\n", (int)strcspn(pos, "\n"), pos);
}

void make_probe_scan_makefile(const struct make_probe *probe, struct arena *arena,
                              const char *makefile, const char **flags)
{
	size_t size;
	const char *text = file_read(arena, makefile, INT32_MAX, &size);

	if (!text)
		return;
	record_file_functions(probe, text);
	for (const char *pos = text; (pos = strstr(pos, ".SHELLFLAGS")); pos++) {
		const char *assignment = pos + strlen(".SHELLFLAGS");

		assignment += strspn(assignment, " \t:");
		if ((pos > text && pos[-1] != '\n') || *assignment != '=')
			continue;

		const char *value =
			arena_copy(arena, assignment + 1, strcspn(assignment + 1, "#\r\n"));

		if (strchr(value, 'c') && !strpbrk(value, "$\\"))
			*flags = value;
	}
}
