#include "driver/build/pass.h"

#include "base/file.h"
#include "base/path.h"
#include "base/procfs.h"
#include "config/path_filter.h"
#include "driver/build/makefile.h"
#include "trace/signals.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	FD_SHARED,
	FD_MAKEFILE,
	FD_TOOL_SHIM
};

/* A pass adds `word` to the list in a variable, and a step removes it again. */
struct list_item {
	const char *variable, *word;
	char separator;
};

static const char *format_fd_path(struct arena *arena, int fd)
{
	return arena_printf(arena, "/proc/%d/fd/%d", procfs_get_own_pid(), fd);
}

static void copy_path(char destination[static PATH_MAX], const char *path)
{
	snprintf(destination, PATH_MAX, "%s", path ?: "");
}

static bool set_program_paths(struct arena *arena, struct pass *pass, struct error *error)
{
	const char *tool_shim = path_find_installed(arena, "libtruedep-tool.so");

	if (!tool_shim)
		return error_system(error, "cannot find its own program through /proc");
	if ((pass->fds[FD_TOOL_SHIM] = open(tool_shim, O_RDONLY | O_CLOEXEC)) < 0)
		return error_system(error, "cannot use %s", tool_shim);
	/* The loader splits LD_PRELOAD at spaces and colons, and expands `$`. */
	copy_path(pass->shared->tool_shim, strpbrk(tool_shim, " :$")
	                                           ? format_fd_path(arena, pass->fds[FD_TOOL_SHIM])
	                                           : tool_shim);
	copy_path(pass->shared->program, path_read_link(arena, "/proc/self/exe"));
	return true;
}

static bool create_makefile(struct arena *arena, const struct pass_overrides *overrides,
                            struct pass *pass, struct error *error)
{
	const int fd = pass->fds[FD_MAKEFILE] = memfd_create("truedep.mk", MFD_CLOEXEC);
	const char *path = format_fd_path(arena, fd),
		   *text = makefile_format(arena, path, overrides);

	copy_path(pass->shared->makefile, path);
	return (fd >= 0 && file_write_all(fd, text, strlen(text)) &&
	        !futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT},
	                                          ns_to_timespec(pass->shared->started_ns)})) ||
	       error_system(error, "cannot create a file in memory");
}

/* Every file that the pass writes is at least this new, and a forced target is older. */
static int64_t get_start_time_ns(const struct build_tree *tree,
                                 const struct pass_overrides *overrides)
{
	if (tree->is_dry_run || !tree->tool)
		return clock_get_ns(CLOCK_REALTIME);

	const struct filesystem_time now = filesystem_time_get(tree->state_directory);

	return now.exact || !overrides->forced_targets.count
	               ? now.time
	               : filesystem_time_get_after(tree->state_directory, now).time;
}

/* Several steps may have the same parent target, which needs only one override. */
static void copy_overrides(const struct pass_overrides *overrides, struct build_pass *shared)
{
	vector_sort(&overrides->mtimes, build_pass_compare_overrides);
	vector_each (override, &overrides->mtimes)
		if (override == overrides->mtimes.items ||
		    build_pass_compare_overrides(override - 1, override))
			shared->overrides[shared->override_count++] = *override;
}

static bool fill_pass(struct arena *arena, const struct build_tree *tree,
                      const struct pass_overrides *overrides, struct pass *pass,
                      struct error *error)
{
	struct build_pass *shared = pass->shared;

	shared->started_ns = get_start_time_ns(tree, overrides);
	shared->tool = tree->tool;
	shared->traces_all = tree->traces_all;
	shared->is_dry_run = tree->is_dry_run;
	shared->is_dedicated = tree->is_dedicated;
	copy_path(shared->directory, tree->directory);
	copy_path(shared->source_directory, tree->source_directory);
	copy_path(shared->manifest, tree->manifest);
	copy_path(shared->tool_program, tree->program);
	shared->pid = getpid();
	copy_overrides(overrides, shared);
	return set_program_paths(arena, pass, error) &&
	       (tree->tool != TOOL_MAKE || create_makefile(arena, overrides, pass, error));
}

bool pass_create(struct arena *arena, const struct build_tree *tree,
                 const struct pass_overrides *overrides, struct pass *pass, struct error *error)
{
	const int fd = memfd_create("truedep-build", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	*pass = (struct pass){.shared = MAP_FAILED,
	                      .path = format_fd_path(arena, fd),
	                      .size = sizeof *pass->shared +
	                              overrides->mtimes.count * sizeof(struct mtime_override),
	                      .fds = {fd, -1, -1}};
	if (fd >= 0 && !ftruncate(fd, (off_t)pass->size) &&
	    !fcntl(fd, F_ADD_SEALS, BUILD_PASS_SEALS))
		pass->shared = mmap(NULL, pass->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pass->shared == MAP_FAILED)
		error_format(error, true, "cannot create a file in memory");
	else if (fill_pass(arena, tree, overrides, pass, error))
		return true;
	pass_destroy(pass);
	return false;
}

void pass_destroy(struct pass *pass)
{
	if (pass->shared != MAP_FAILED)
		munmap(pass->shared, pass->size);
	for (size_t i = 0; i < COUNT(pass->fds); i++)
		descriptor_close(&pass->fds[i]);
}

static _Noreturn void exec_tool(struct arena *arena, const struct pass *pass, const char *program,
                                const strings *argv, const struct signals *signals)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pass_enter_environment(arena, pass->shared, pass->path);
	sigaction(SIGCHLD, &signals->old_child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals->old_mask, NULL);
	execv(program, (char *const *)argv->items);
	pass->shared->start_errno = errno;
	_exit(EXIT_CANNOT_RUN);
}

struct step_result pass_run_tool(struct arena *arena, const struct pass *pass, const char *program,
                                 const strings *argv, bool *was_interrupted)
{
	struct step_result result = {0};
	struct signals signals;
	struct error unused;

	if (!signals_block(arena, &signals, &unused))
		return step_result_from_errno(errno);
	/* Orphans belong to whichever process would have got them without truedep. */
	prctl(PR_SET_CHILD_SUBREAPER, 0);

	const pid_t pid = fork();

	if (!pid)
		exec_tool(arena, pass, program, argv, &signals);
	if (pid < 0)
		pass->shared->start_errno = errno;
	signals_start_sentinel(&signals);
	while (pid > 0 && !waitpid(pid, &result.wait_status, WNOHANG))
		signals_receive(&signals, pid);

	*was_interrupted = signals.interruption;
	signals_restore(&signals);
	return pass->shared->start_errno ? step_result_from_errno(pass->shared->start_errno)
	                                 : result;
}

struct build_tree pass_get_tree(struct arena *arena, const struct build_pass *pass)
{
	return (struct build_tree){
		.tool = pass->tool,
		.directory = pass->directory,
		.state_directory = path_join(arena, pass->directory, STATE_DIRECTORY_NAME),
		.source_directory = *pass->source_directory ? pass->source_directory : NULL,
		.manifest = pass->manifest,
		.program = pass->tool_program,
		.is_dedicated = pass->is_dedicated,
		.traces_all = pass->traces_all,
	};
}

static void add_list_item(struct arena *arena, const struct list_item *item)
{
	const char *list = getenv(item->variable);

	setenv(item->variable,
	       list ? arena_printf(arena, "%s%c%s", item->word, item->separator, list) : item->word,
	       true);
}

/* A makefile or a shell may have put more items around it. */
static void remove_list_item(struct arena *arena, const struct list_item *item)
{
	const char *list = getenv(item->variable), *start = list ? strstr(list, item->word) : NULL;

	if (!start)
		return;

	const char *end = start + strlen(item->word);

	if (start == list && !*end)
		unsetenv(item->variable);
	else
		setenv(item->variable,
		       arena_printf(arena, "%.*s%s", (int)(start - list), list,
		                    end + (*end == item->separator)),
		       true);
}

static void update_lists(struct arena *arena, const struct build_pass *pass,
                         void (*update)(struct arena *, const struct list_item *))
{
	const struct list_item items[] = {
		{"LD_PRELOAD", pass->tool_shim, ':'},
		/* A program with ASan refuses to start after another preloaded library. */
		{"ASAN_OPTIONS", "verify_asan_link_order=0", ':'},
		{"MAKEFILES", pass->makefile, ' '},
	};

	for (size_t i = 0; i < COUNT(items); i++)
		if (*items[i].word)
			update(arena, &items[i]);
}

void pass_enter_environment(struct arena *arena, const struct build_pass *pass, const char *path)
{
	update_lists(arena, pass, add_list_item);
	setenv(BUILD_PASS_VARIABLE, path, true);
}

void pass_leave_environment(struct arena *arena, const struct build_pass *pass)
{
	static const char *const names[] = {BUILD_PASS_VARIABLE, BUILD_TARGET_VARIABLE,
	                                    BUILD_INPUTS_VARIABLE, BUILD_NEWER_INPUTS_VARIABLE,
	                                    BUILD_PARENTS_VARIABLE};

	update_lists(arena, pass, remove_list_item);
	for (size_t i = 0; i < COUNT(names); i++)
		unsetenv(names[i]);
}

void pass_set_warning(struct build_pass *pass, const char *message)
{
	if (!atomic_exchange(&pass->has_warning, true))
		snprintf(pass->warning, sizeof pass->warning, "%s", message);
}
