#include "trace/trace.h"

#include "base/file.h"
#include "base/log.h"
#include "base/procfs.h"
#include "trace/launch.h"
#include "trace/replay.h"
#include "trace/seccomp_tracer.h"
#include "trace/signals.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
	/* A shorter command needs neither a tracer thread nor a sentinel process. */
	SHORT_COMMAND_NS = 8 * 1000 * 1000,
	MIN_INTERVAL_NS = 250 * 1000,
	MAX_INTERVAL_NS = 16 * 1000 * 1000,
};

struct supervisor {
	struct trace *trace;
	struct seccomp_tracer tracer;
	struct replay replay;
	struct signals signals;
};

/* `which` and `options` are as for wait4(). Returns whether a child was reaped. */
static bool reap_child(struct trace *trace, pid_t which, int options)
{
	struct rusage usage;
	int status;
	pid_t pid = (pid_t)TEMP_FAILURE_RETRY(wait4(which, &status, options, &usage));

	if (pid > 0 && pid == trace->running_pid) {
		trace->status = status;
		trace->peak_kib = usage.ru_maxrss;
		trace->running_pid = 0;
	}
	return pid > 0;
}

/* Handles one signal or notification within `timeout`. Returns false once `timer` has expired. */
static bool poll_events(struct supervisor *supervisor, int timer, const struct timespec *timeout)
{
	struct pollfd fds[] = {{supervisor->signals.fd, POLLIN},
	                       seccomp_tracer_get_pollfd(&supervisor->tracer),
	                       {timer, POLLIN}};

	if (event_log_is_restart_pending(supervisor->replay.reader->log.header))
		procfs_kill_descendants();
	if (ppoll(fds, COUNT(fds), timeout, NULL) < 0)
		return true;
	if (fds[1].revents)
		seccomp_tracer_handle_poll(&supervisor->tracer, fds[1].revents);
	if (fds[0].revents && signals_receive(&supervisor->signals, supervisor->trace->running_pid))
		while (reap_child(supervisor->trace, -1, WNOHANG))
			continue;
	return !fds[2].revents;
}

/* From Linux 6.11, the listener reports the last exit before the kernel frees the memory. */
static bool has_exited(const struct supervisor *supervisor)
{
	return !supervisor->trace->running_pid || supervisor->tracer.tracees_exited;
}

static void supervise_short_command(struct supervisor *supervisor)
{
	/* One timer costs less than a timeout on each ppoll(). */
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	if (timer < 0)
		return;
	timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = SHORT_COMMAND_NS}, NULL);
	/* Use the time before the command's first system call. */
	replay_batch(&supervisor->replay);
	/* Create the log's procfs dentry before the shim looks it up. */
	bypass_syscall(faccessat, AT_FDCWD, supervisor->replay.reader->log.header->path, F_OK);
	while (poll_events(supervisor, timer, NULL) && !has_exited(supervisor))
		continue;
	close(timer);
}

static void supervise_long_command(struct supervisor *supervisor)
{
	signals_start_sentinel(&supervisor->signals);
	seccomp_tracer_start_thread(&supervisor->tracer);
	replay_enable_callbacks(&supervisor->replay);
	/* Each wakeup takes a CPU from the command, so back off while the log is idle. */
	for (int64_t interval_ns = MIN_INTERVAL_NS; !has_exited(supervisor);) {
		bool has_backlog = replay_batch(&supervisor->replay);

		poll_events(supervisor, -1,
		            &(struct timespec){.tv_nsec = has_backlog ? 0 : interval_ns});
		interval_ns = has_backlog ? MIN_INTERVAL_NS : MIN(2 * interval_ns, MAX_INTERVAL_NS);
	}
	seccomp_tracer_stop_thread(&supervisor->tracer);
}

static const char *get_seccomp_skip_reason(const struct trace_request *request,
                                           const struct event_log_reader *reader)
{
	if (reader->nested)
		return "the outer trace chooses the tracer";
	if (request->shim_only)
		return "shim-only mode was requested";
	return procfs_get_own_pid() != getpid() ? "/proc is of another PID namespace" : NULL;
}

static bool run_supervised(struct arena *arena, struct supervisor *supervisor,
                           struct event_log_reader *reader, const struct trace_request *request,
                           struct error *error)
{
	struct trace *trace = supervisor->trace;
	struct log_header *header = reader->log.header;
	struct event_writer writer = {&reader->log, reader->trace_id, .program = "truedep"};
	const char *skip_reason = get_seccomp_skip_reason(request, reader);
	struct launch launch = {
		.request = request,
		.writer = &writer,
		.use_seccomp = !skip_reason,
		.signal_mask = &supervisor->signals.old_mask,
		.child_action = &supervisor->signals.old_child_action,
	};
	int64_t start_ns = clock_get_ns(CLOCK_MONOTONIC);

	vector_each (file, &request->inherited->files)
		event_writer_log(&writer, EVENT_READ, 0, *file, NULL);
	if (!reader->nested) {
		header->can_restart = !request->inherited->has_piped_input;
		if (request->change_listener)
			header->change_listener = *request->change_listener;
	}
	if (!launch_command(arena, &launch, error))
		return false;
	if (launch.listener >= 0)
		log_debug("trace: using the seccomp tracer");
	else
		log_debug("trace: no seccomp tracer: %s",
		          skip_reason ?: strerror(header->seccomp_errno));
	trace->jobserver_path = request->inherited->jobserver_path;
	trace->running_pid = launch.pid;
	trace->start_errno = launch.start_errno;
	seccomp_tracer_start(&supervisor->tracer, launch.listener, &reader->log, launch.pid,
	                     request->argv[0]);
	replay_start(&supervisor->replay, arena, reader, request, trace);
	supervise_short_command(supervisor);
	if (!has_exited(supervisor))
		supervise_long_command(supervisor);
	trace->seconds = (double)(clock_get_ns(CLOCK_MONOTONIC) - start_ns) / 1e9;
	signals_finish(&supervisor->signals);
	/* The thread may be about to count the last notification as lost. */
	if (!header->waits_killably)
		seccomp_tracer_join_thread(&supervisor->tracer);
	replay_finish(&supervisor->replay);
	seccomp_tracer_join_thread(&supervisor->tracer);
	trace->needs_privileges = !reader->nested && header->needs_privileges;
	trace->has_unannounced_changes = reader->nested || trace->incomplete;
	return true;
}

static bool trace_once(struct arena *arena, const struct trace_request *request,
                       struct trace *trace, bool *must_restart, struct error *error)
{
	struct supervisor supervisor = {.trace = trace, .tracer.listener = -1};
	struct event_log_reader reader;

	*trace = (struct trace){.started = clock_get_ns(CLOCK_REALTIME_COARSE)};
	if (!event_log_reader_open(arena, &reader, error))
		return false;
	reader.log.header->started = trace->started;
	if (request->history) {
		request->history->started_ns = request->history->started_ns ?: trace->started;
		replay_log_history(&reader, request->history);
	}

	pid_t parent = getppid();
	bool ready = signals_block(arena, &supervisor.signals, error);
	bool ran = ready && run_supervised(arena, &supervisor, &reader, request, error);

	*must_restart =
		ran && trace->needs_privileges && event_log_is_restart_pending(reader.log.header);
	event_log_reader_close(&reader);
	seccomp_tracer_finish(&supervisor.tracer);
	/* The exit status would be discarded once SIGCHLD is ignored again. */
	if (ran && supervisor.signals.old_child_action.sa_handler == SIG_IGN)
		trace_wait_for_exit(trace);
	trace->orphaned = getppid() != parent;
	trace->interruption = supervisor.signals.interruption;
	if (ready)
		signals_restore(&supervisor.signals);
	return ran;
}

/* Removes in reverse order, so that directories are empty. Keeps files that were read or moved. */
static void remove_created_paths(const struct trace *trace)
{
	vector_each (access, &trace->accesses)
		if ((*access)->prior_uses & USE_DELETE &&
		    (*access)->prior_uses & (USE_READ | USE_STAT) && (*access)->type == DT_UNKNOWN)
			return;
	for (size_t i = trace->accesses.count; i--;) {
		const struct access *access = trace->accesses.items[i];
		const struct stat status = file_lstat(access->path);

		if (access->replaced && !(access->prior_uses & ~USE_ABSENT) &&
		    (S_ISDIR(status.st_mode) || status.st_nlink == 1) &&
		    timespec_to_ns(status.st_ctim) >= trace->started)
			remove(access->path);
	}
}

bool trace_collect_accesses(struct arena *arena, const struct trace_request *original,
                            struct trace *trace, struct error *error)
{
	const struct inherited inherited =
		original->inherited ? *original->inherited
				    : inherited_find(arena, original->streams[STDIN_FILENO]);
	struct trace_request request = *original;
	int input = request.streams[STDIN_FILENO], output = request.streams[STDOUT_FILENO];
	off_t input_offset = inherited.files.count ? lseek(input, 0, SEEK_CUR) : -1;
	off_t output_offset = lseek(output ?: STDOUT_FILENO, 0, SEEK_CUR);
	const struct trace_history history =
		request.history ? *request.history : (struct trace_history){0};
	bool must_restart = false;

	request.inherited = &inherited;
	if (!trace_once(arena, &request, trace, &must_restart, error))
		return false;
	if (!must_restart || trace->interruption)
		return true;
	log_debug("trace: the command executed a set-id program; restarting in shim-only mode");
	trace_wait_for_exit(trace);
	if (input_offset >= 0)
		lseek(input, input_offset, SEEK_SET);
	if (!output && request.is_stdout_captured && request.is_stdout_captured())
		output = STDOUT_FILENO;
	if (output &&
	    (output_offset < 0 || ftruncate(output, output_offset) ||
	     lseek(output, output_offset, SEEK_SET) < 0) &&
	    !trace->start_errno) {
		trace->incomplete = "it was stopped at a set-id program, and its output is a pipe; "
				    "run it again";
		log_debug("trace: incomplete: %s", trace->incomplete);
		return true;
	}
	remove_created_paths(trace);
	request.shim_only = true;
	if (request.history)
		*request.history = history;

	bool ran = trace_once(arena, &request, trace, &must_restart, error);

	trace->needs_privileges = true;
	return ran;
}

void trace_wait_for_exit(struct trace *trace)
{
	if (trace->running_pid)
		reap_child(trace, trace->running_pid, 0);
}

bool trace_command(struct arena *arena, const struct trace_request *request, struct trace *trace,
                   struct error *error)
{
	bool ran = trace_collect_accesses(arena, request, trace, error);

	trace_wait_for_exit(trace);
	return ran;
}

bool trace_is_nested(void)
{
	const char *locator = getenv(EVENT_LOG_VARIABLE);
	struct event_log log = {0};
	uint32_t trace_id;

	return locator && event_log_attach(&log, locator, &trace_id) &&
	       !munmap(log.header, LOG_INITIAL_SIZE);
}
