/*
 * The library that `truedep build` preloads into ninja and make. It starts their commands through
 * `truedep build-step`, and applies the pass's mtime overrides. In any other program, such as the
 * shell between two makes, it only forwards the calls.
 */

#include "tool_shim/build_pass.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

/* Declares `next`, the definition of `name` that this library hides. */
#define DECLARE_NEXT(name, prototype) \
	static __typeof__(prototype) *next; \
	next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, name)

enum {
	MAX_ARGUMENT_SIZE = 128 << 10, /* the kernel's limit for one string */
	MAX_COMMAND_LINE_SIZE = 4 << 20,
	PREFIX_WORD_COUNT = 4
};

static struct build_pass *pass; /* NULL unless this process is the pass's tool */
static const char *pass_path;
static char process_id[48]; /* unlike the pid, it changes when make restarts itself */
static int (*next_execvp)(const char *, char *const *);

static size_t count_words(char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}

/* A tool that `cmake --build` or a recipe starts is a build of its own, with its own check. */
static void start_own_build(const struct build_pass *outer, const char *program)
{
	char *text = calloc(1, MAX_COMMAND_LINE_SIZE);
	const int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	const ssize_t size = text && fd >= 0 ? read(fd, text, MAX_COMMAND_LINE_SIZE - 1) : 0;
	const char **argv = size > 0 ? calloc((size_t)size + 8, sizeof *argv) : NULL, **word = argv;

	if (fd >= 0)
		close(fd);
	if (argv) {
		*word++ = outer->program;
		*word++ = "build";
		if (outer->traces_all)
			*word++ = "--all";
		*word++ = "--program";
		*word++ = program;
		*word++ = "--";
		for (const char *next = text; next < text + size; next += strlen(next) + 1)
			*word++ = next;
		execv(outer->program, (char **)argv);
	}
	free(argv);
	free(text);
}

__attribute__((constructor)) static void attach_to_pass(void)
{
	const int old_errno = errno;
	char program[PATH_MAX] = "";
	const enum build_tool tool = readlink("/proc/self/exe", program, sizeof program - 1) > 0
	                                     ? build_tool_identify(program)
	                                     : TOOL_OTHER;
	struct build_pass *found =
		tool ? build_pass_attach(pass_path = getenv(BUILD_PASS_VARIABLE)) : NULL;
	struct timespec now;

	/* make calls it after vfork(), where dlsym() is not safe. */
	next_execvp = dlsym(RTLD_NEXT, "execvp");
	if (found) {

		if (found->tool == tool)
			pass = found;
		else
			start_own_build(found, program);
		clock_gettime(CLOCK_MONOTONIC, &now);
		snprintf(process_id, sizeof process_id, "%d.%lld.%ld", getpid(),
		         (long long)now.tv_sec, now.tv_nsec);
	}
	errno = old_errno;
}

/* make also starts commands for $(shell), and restarts itself. Those have no target. */
static bool is_step(char *const *environment)
{
	if (!pass || pass->tool == TOOL_NINJA)
		return pass && !pass->is_dry_run;
	for (; *environment; environment++)
		if (!strncmp(*environment, BUILD_TARGET_VARIABLE "=", sizeof BUILD_TARGET_VARIABLE))
			return (*environment)[sizeof BUILD_TARGET_VARIABLE];
	return false;
}

static void format_step(char *const *argv, char *const *environment, const char **step_argv,
                        const char **step_environment)
{
	*step_argv++ = pass->program;
	*step_argv++ = BUILD_STEP_COMMAND;
	*step_argv++ = pass_path;
	*step_argv++ = process_id;
	while ((*step_argv++ = *argv++))
		continue;
	/* A list of prerequisites may be too long for execve(). */
	for (; *environment; environment++)
		if (strncmp(*environment, BUILD_RULE_PREFIX, strlen(BUILD_RULE_PREFIX)) != 0 ||
		    strlen(*environment) < MAX_ARGUMENT_SIZE)
			*step_environment++ = *environment;
	*step_environment = NULL;
	pass->has_started_commands = true;
}

EXPORT int posix_spawn(pid_t *restrict pid, const char *restrict path,
                       const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *restrict attributes, char *const argv[restrict],
                       char *const environment[restrict])
{
	DECLARE_NEXT("posix_spawn", posix_spawn);
	if (!is_step(environment))
		return next(pid, path, actions, attributes, argv, environment);

	const char *step_argv[count_words(argv) + PREFIX_WORD_COUNT + 1];
	const char *step_environment[count_words(environment) + 1];

	format_step(argv, environment, step_argv, step_environment);
	return next(pid, pass->program, actions, attributes, (char **)step_argv,
	            (char **)step_environment);
}

EXPORT int execvp(const char *file, char *const argv[])
{
	if (!is_step(environ))
		return next_execvp(file, argv);

	const char *step_argv[count_words(argv) + PREFIX_WORD_COUNT + 1];
	const char *step_environment[count_words(environ) + 1];

	format_step(argv, environ, step_argv, step_environment);
	return execve(pass->program, (char **)step_argv, (char **)step_environment);
}

static int apply_override(int result, const char *path, struct stat *status)
{
	const int64_t second_ns = 1000000000;

	if (!pass)
		return result;
	pass->is_attached = true;
	build_pass_mark_examined(pass, build_pass_hash_name(path));
	if (result)
		return result;
	build_pass_mark_examined(pass, status->st_ino);

	const struct mtime_override *override = build_pass_find_override(
		pass, status->st_ino, status->st_ctim.tv_sec * second_ns + status->st_ctim.tv_nsec);

	if (!override)
		return 0;
	if (!override->mtime_ns) {
		errno = ENOENT;
		return -1;
	}
	status->st_mtim =
		(struct timespec){override->mtime_ns / second_ns, override->mtime_ns % second_ns};
	return 0;
}

/*
 * On the supported architectures all four take the same structure. A program that was built with
 * glibc before 2.33 calls the last two, which later versions hide from dlsym().
 */
#define DEFINE_STAT(name) \
	EXPORT int hook_##name(const char *path, struct stat *status) __asm__(#name); \
	int hook_##name(const char *path, struct stat *status) \
	{ \
		DECLARE_NEXT(#name, hook_##name); \
		return apply_override(next(path, status), path, status); \
	} \
	EXPORT int hook_x##name(int version, const char *path, \
	                        struct stat *status) __asm__("__x" #name); \
	int hook_x##name(int version, const char *path, struct stat *status) \
	{ \
		static bool is_hidden; \
		static __typeof__(hook_x##name) *next; \
		is_hidden = is_hidden || \
		            !(next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, "__x" #name)); \
		return is_hidden ? hook_##name(path, status) \
		                 : apply_override(next(version, path, status), path, status); \
	}

DEFINE_STAT(stat)
DEFINE_STAT(stat64)

/* make does not call stat() for an included makefile that it has failed to open. */
#define DEFINE_FOPEN(name) \
	EXPORT FILE *hook_##name(const char *path, const char *mode) __asm__(#name); \
	FILE *hook_##name(const char *path, const char *mode) \
	{ \
		DECLARE_NEXT(#name, hook_##name); \
		if (pass) \
			build_pass_mark_examined(pass, build_pass_hash_name(path)); \
		return next(path, mode); \
	}

DEFINE_FOPEN(fopen)
DEFINE_FOPEN(fopen64)
