#include "driver/caller.h"

#include "base/file.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/text.h"
#include "depfile/depfile.h"
#include "trace/trace.h"

enum {
	MAX_COMMAND_LINE_SIZE = 256 << 20,
	MAX_WRAPPER_COUNT = 8
};

static bool is_shell(const struct process *process)
{
	return text_ends_with(process->name, "sh") || !strcmp(process->name, "busybox");
}

static bool is_ninja(const struct process *process)
{
	return text_starts_with(process->name, "ninja") || !strcmp(process->name, "samu");
}

static bool is_make(const struct process *process)
{
	return text_ends_with(process->name, "make");
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static bool is_stderr(const struct stat *stream)
{
	struct stat errors;

	return !fstat(STDERR_FILENO, &errors) && is_same_file(stream, &errors);
}

/*
 * Whether the step's own shell line redirects stdout to a file or a pipe, as opposed to the build
 * log. The reader would get nothing from a skip.
 */
static bool captures_stdout(void)
{
	SCOPED_ARENA(scratch);
	struct stat ours, theirs;
	struct process process;

	if (fstat(STDOUT_FILENO, &ours) ||
	    !(S_ISFIFO(ours.st_mode) || (S_ISREG(ours.st_mode) && ours.st_nlink)))
		return false;
	for (pid_t pid = procfs_get_parent_pid(); procfs_read_process(pid, &process);
	     pid = process.parent) {
		if (stat(arena_printf(&scratch, "/proc/%d/fd/1", pid), &theirs))
			return false;
		/* A shell may have replaced itself with truedep. ninja's own capture is a pipe. */
		if (!is_same_file(&ours, &theirs))
			return is_shell(&process) || is_make(&process) ||
			       (S_ISREG(ours.st_mode) && (is_ninja(&process) || !is_stderr(&ours)));
		if (!is_shell(&process))
			break;
	}
	return false;
}

/* `name` is "cmdline" or "environ". */
static strings read_process_strings(struct arena *arena, pid_t pid, const char *name)
{
	size_t size;
	const char *bytes = file_read(arena, arena_printf(arena, "/proc/%d/%s", pid, name),
	                              MAX_COMMAND_LINE_SIZE, &size);
	strings words = {0};

	for (const char *word = bytes; bytes && word < bytes + size; word += strlen(word) + 1)
		vector_push(arena, &words, word);
	return words;
}

bool caller_read_parent(struct arena *arena, pid_t *pid, strings *words)
{
	struct process process;

	if (!procfs_read_process(*pid, &process) || !process.parent)
		return false;
	*words = read_process_strings(arena, *pid = process.parent, "cmdline");
	return true;
}

/* Returns the value of the last -f option, or `default_name`. */
static const char *find_file_option(const strings *words, const char *default_name)
{
	for (size_t i = words->count; i--;)
		if (text_starts_with(words->items[i], "-f") &&
		    (words->items[i][2] || i + 1 < words->count))
			return words->items[i][2] ? words->items[i] + 2 : words->items[i + 1];
	return default_name;
}

static bool read_build_directory(struct arena *arena, pid_t pid, struct build_file *file)
{
	return (file->directory = path_read_link(arena, arena_printf(arena, "/proc/%d/cwd", pid)));
}

/* Returns the nearest ancestor that `matches`, or 0. */
static pid_t find_build_tool(bool (*matches)(const struct process *))
{
	struct process process;
	pid_t pid = procfs_get_parent_pid();

	for (int i = 0; i < MAX_WRAPPER_COUNT && procfs_read_process(pid, &process);
	     i++, pid = process.parent) {
		if (matches(&process))
			return pid;
		/* An audit reruns the step, and whatever started that has another build. */
		if (!strcmp(process.name, "truedep"))
			break;
	}
	return 0;
}

static bool find_ninja_manifest(struct arena *arena, struct build_file *file)
{
	const pid_t pid = find_build_tool(is_ninja);
	const strings words = pid ? read_process_strings(arena, pid, "cmdline") : (strings){0};

	*file = (struct build_file){.name = find_file_option(&words, "build.ninja")};
	return pid && read_build_directory(arena, pid, file);
}

static bool is_build_tool(const struct process *process)
{
	return is_make(process) || is_ninja(process);
}

static strings read_tool_environment(struct arena *arena)
{
	return read_process_strings(arena, find_build_tool(is_build_tool), "environ");
}

static bool is_make_directory(struct arena *arena, const char *directory)
{
	const pid_t pid = find_build_tool(is_make);
	struct build_file file;

	return !pid || !read_build_directory(arena, pid, &file) ||
	       !strcmp(file.directory, directory);
}

bool caller_find_cmake_makefile(struct arena *arena, struct build_file *file)
{
	strings words;

	for (pid_t pid = procfs_get_own_pid(); caller_read_parent(arena, &pid, &words);) {
		*file = (struct build_file){.name = find_file_option(&words, ""),
		                            .is_cmake_makefile = true};
		if (text_ends_with(file->name, "/build.make"))
			return read_build_directory(arena, pid, file);
	}
	return false;
}

/* PIDs repeat, as in each new container, so the ID has the start time: field 22 of the status. */
static const char *identify_process(struct arena *arena, pid_t pid)
{
	size_t size;
	const char *status = file_read(arena, arena_printf(arena, "/proc/%d/stat", pid),
	                               MAX_COMMAND_LINE_SIZE, &size);
	const char *field = status ? strrchr(status, ')') : NULL;

	for (int number = 2; field && number < 22; number++)
		field = strchr(field + 1, ' ');
	return field ? arena_printf(arena, "%d %lld", pid, strtoll(field, NULL, 10)) : "";
}

/* Makefile2 starts a make for each target's build.make. TARGET/fast bypasses Makefile2. */
struct cmake_build caller_identify_cmake_build(struct arena *arena)
{
	bool has_target = false, is_codegen = false;
	strings words;

	for (pid_t pid = procfs_get_own_pid();
	     caller_read_parent(arena, &pid, &words) && words.count;) {
		const char *makefile = find_file_option(&words, "");

		if (!has_target) {
			has_target = text_ends_with(makefile, "/build.make");
			is_codegen = text_ends_with(words.items[words.count - 1], "/codegen");
		} else if (!strcmp(makefile, "CMakeFiles/Makefile2")) {
			return (struct cmake_build){identify_process(arena, pid), !is_codegen};
		} else if (!text_ends_with(words.items[0], "sh")) {
			break;
		}
	}
	return (struct cmake_build){""};
}

bool caller_describe(struct arena *arena, struct step_request *request, struct error *error)
{
	const char *working_directory = path_get_cwd(arena);

	if (!working_directory)
		return error_system(error, "cannot find the working directory");
	request->caller = (struct step_caller){
		.environment = environ,
		.working_directory = working_directory,
		.program_path = request->options.format == DEPFILE_MAKE
	                                ? path_read_link(arena, "/proc/self/exe")
	                                : NULL,
		.is_in_make_directory = request->options.format == DEPFILE_MAKE &&
	                                is_make_directory(arena, working_directory),
		.inherited = inherited_find(arena, STDIN_FILENO),
		.is_traced = trace_is_nested(),
		.captures_stdout = captures_stdout,
		.read_tool_environment = read_tool_environment,
		.find_build_file = find_ninja_manifest,
	};
	return true;
}
