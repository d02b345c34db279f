#include "watch/build.h"

#include "base/file.h"
#include "base/filesystem_time.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/subprocess.h"
#include "trace/trace.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static bool is_ignored(int signal)
{
	struct sigaction action;

	return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* Returns the termination signal that this process received, or 0. */
static int wait_for_tool(pid_t tool, const sigset_t *signals, int *status)
{
	int interruption = 0;
	siginfo_t info;

	while (!waitpid(tool, status, WNOHANG)) {
		if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD ||
		    is_ignored(info.si_signo))
			continue;
		interruption = info.si_signo;
		/* The terminal signals the whole group. make forwards only SIGTERM. */
		if (info.si_code != SI_KERNEL || interruption == SIGHUP)
			procfs_signal_descendants(interruption);
	}
	return interruption;
}

/* The tool stays in this process group, so that it keeps the terminal and follows job control. */
static int run_untraced_tool(struct build_run *build, char *const *argv, const char *directory)
{
	static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals, old_mask;
	pid_t tool;

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT(handled); i++)
		sigaddset(&signals, handled[i]);
	sigprocmask(SIG_BLOCK, &signals, &old_mask);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &old_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addchdir_np(&actions, directory);

	int spawn_errno = posix_spawnp(&tool, argv[0], &actions, &attributes, argv, environ);
	int interruption = spawn_errno ? 0 : wait_for_tool(tool, &signals, &build->status);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (interruption)
		raise(interruption);
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	return spawn_errno;
}

/* Returns false if the build did not start. */
static bool run_traced_tool(struct build_run *build, char *const *argv, const char *directory)
{
	struct trace_request request = {.argv = argv, .directory = directory};
	struct error unused;
	struct trace trace;

	if (!trace_command(&build->arena, &request, &trace, &unused) || trace.start_errno)
		return false;
	if (trace.interruption)
		raise(trace.interruption);
	build->status = trace.status;
	vector_each (access, &trace.accesses) {
		if (!((*access)->uses & USE_ANY_CHANGE) && !(*access)->ctime_changed)
			continue;
		map_add(&build->arena, &build->written, (*access)->path);
		if ((*access)->parent)
			map_add(&build->arena, &build->written, (*access)->parent->path);
	}
	return true;
}

bool build_run_tool(struct build_run *build, const struct plan *plan, const char *jobs,
                    const struct buffer *hidden_changes, bool traced, struct error *error)
{
	SCOPED_DESCRIPTOR changes = capture_open();
	strings words = {0};

	arena_free(&build->arena);
	*build = (struct build_run){.started = clock_get_ns(CLOCK_REALTIME)};
	if (!file_write_all(changes, buffer_text(hidden_changes), hidden_changes->length) ||
	    changes < 0)
		return error_system(error, "cannot create a file in memory");

	const char *prefix[] = {
		path_find_installed(&build->arena, "../../bin/truedep") ?: "truedep",
		"build",
		"--changed",
		arena_printf(&build->arena, "/proc/%d/fd/%d", procfs_get_own_pid(), changes),
		"--",
		plan->build.tool};

	for (size_t i = 0; i < COUNT(prefix); i++)
		vector_push(&build->arena, &words, prefix[i]);
	if (jobs)
		vector_push(&build->arena, &words, arena_printf(&build->arena, "-j%s", jobs));
	vector_each (target, &plan->targets)
		vector_push(&build->arena, &words, *target);
	vector_push(&build->arena, &words, NULL);

	char *const *argv = (char *const *)words.items;

	/* Timestamps advance in ticks, and must exceed `started` before any file is read. */
	filesystem_time_wait_past(build->started);
	if (!(traced && run_traced_tool(build, argv, plan->directory)) &&
	    (errno = run_untraced_tool(build, argv, plan->directory)))
		return error_system(error, "cannot run %s in %s", argv[0], plan->directory);
	build->ended = clock_get_ns(CLOCK_REALTIME);
	return true;
}
