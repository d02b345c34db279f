#include "trace/seccomp_tracer.h"

#include "base/file.h"
#include "base/procfs.h"
#include "base/thread.h"
#include "base/vector.h"
#include "filter.generated.h"
#include "intercept/syscall_events.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV /* Linux 5.19 */
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS /* Linux 6.6 */
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP (1UL << 0)
#endif

enum {
	FIRST_READ_SIZE = 256,
	STOP_THREAD_SIGNAL = SIGURG, /* ignored by default, so harmless from other senders */
	RESIGNAL_INTERVAL_NS = 1000 * 1000,
};

static bool read_memory(pid_t pid, const void *address, void *copy, size_t size)
{
	struct iovec local = {copy, size}, remote = {(void *)address, size};

	errno = EFAULT;
	return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static int load_filter(unsigned long flags)
{
	static const struct sock_filter code[] = {FILTER_PROGRAM};
	const struct sock_fprog program = {COUNT(code), (struct sock_filter *)code};

	/* Without SPEC_ALLOW, some kernels slow the command down with a Spectre mitigation. */
	flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

/* Older kernels lack SECCOMP_USER_NOTIF_FLAG_CONTINUE, or POLLHUP after the last tracee exits. */
static bool is_kernel_supported(void)
{
	struct utsname kernel;

	return !uname(&kernel) && strverscmp(kernel.release, "5.9") >= 0;
}

/* Yama's ptrace_scope 2 needs CAP_SYS_PTRACE to read even a child's memory, and 3 forbids that. */
static bool is_forbidden_by_yama(void)
{
	SCOPED_DESCRIPTOR fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
	struct __user_cap_header_struct request = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3] = {{0}};
	char ptrace_scope;

	if (fd < 0 || read(fd, &ptrace_scope, 1) != 1 || ptrace_scope < '2')
		return false;
	syscall(SYS_capget, &request, capabilities);
	return ptrace_scope > '2' || !(capabilities[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

int seccomp_tracer_install(struct log_header *header)
{
	unsigned long flags = SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
	int listener;

	/* Path arguments are read with process_vm_readv(). */
	if (!read_memory(getpid(), &flags, &flags, sizeof flags) || is_forbidden_by_yama()) {
		header->seccomp_errno = EPERM;
		return -1;
	}
	while ((listener = load_filter(flags)) < 0) {
		if (errno == EINVAL && flags && is_kernel_supported())
			flags = 0;
		else if (errno == EACCES && !header->no_new_privs &&
		         !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
			header->no_new_privs = true;
		else
			break;
	}
	header->has_seccomp = listener >= 0;
	header->seccomp_errno = listener < 0 ? (uint8_t)errno : 0;
	header->waits_killably = flags != 0;
	return listener;
}

void seccomp_tracer_start(struct seccomp_tracer *tracer, int listener, struct event_log *log,
                          pid_t command, const char *name)
{
	*tracer = (struct seccomp_tracer){listener, {log, .pid = command}, log->header->exec_count};
	event_writer_set_program(&tracer->writer, name);
	/* Switches directly between tracee and tracer on one CPU, which is much faster. */
	if (listener >= 0)
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}

/* Points `*text` at `copy`. Reads one page at a time, since the next may be unmapped. */
static bool copy_string(pid_t pid, const char **text, char copy[static PATH_MAX])
{
	for (size_t offset = 0, size; *text && offset < PATH_MAX; offset += size) {
		size = SMALLEST_PAGE - ((uintptr_t)*text + offset) % SMALLEST_PAGE;
		size = MIN(size, offset ? PATH_MAX - offset : FIRST_READ_SIZE);
		if (!read_memory(pid, *text + offset, copy + offset, size))
			return false;
		if (memchr(copy + offset, '\0', size)) {
			*text = copy;
			return true;
		}
	}
	errno = ENAMETOOLONG;
	return !*text;
}

struct argument_buffers {
	char path[PATH_MAX], other[PATH_MAX];
	struct sockaddr_storage address;
};

static bool copy_arguments(pid_t pid, struct call *call, struct argument_buffers *buffers)
{
	struct open_options options;

	if (call->how) {
		if (!read_memory(pid, call->how, &options, sizeof options))
			return false;
		syscall_table_apply_options(call, &options);
	}
	if (call->address) {
		call->address_length = MIN(call->address_length, sizeof buffers->address);
		if (!read_memory(pid, call->address, &buffers->address, call->address_length))
			return false;
		call->address = &buffers->address;
	}
	return copy_string(pid, &call->file.path, buffers->path) &&
	       copy_string(pid, &call->destination.path, buffers->other) &&
	       copy_string(pid, &call->link_target, buffers->other);
}

/* Returns the ID of the innermost trace that contains process `pid`. */
static uint32_t find_trace_id(const struct event_log *log, pid_t pid)
{
	struct process process;

	/* A nested trace is a subreaper, so it is an ancestor of all its tracees. */
	while (log->header->active_nested_count && procfs_read_process(pid, &process) &&
	       process.parent > 1 && process.parent != getpid()) {
		pid = process.parent;
		for (size_t i = 0; i < LOG_MAX_NESTED; i++) {
			uint64_t entry = log->header->nested[i];

			if (entry >> 32 == (uint64_t)pid)
				return (uint32_t)entry;
		}
	}
	return 0;
}

static struct event_writer *get_writer(struct seccomp_tracer *tracer, pid_t pid)
{
	struct event_writer *writer = &tracer->writer;
	const struct log_header *header = writer->log->header;

	if (pid != writer->pid || tracer->exec_count != header->exec_count ||
	    tracer->nested_count != header->nested_count) {
		tracer->exec_count = header->exec_count;
		tracer->nested_count = header->nested_count;
		*writer = (struct event_writer){writer->log, find_trace_id(writer->log, pid), pid};
	}
	return writer;
}

static short poll_listener(int listener)
{
	struct pollfd pollfd = {.fd = listener, .events = POLLIN};

	return poll(&pollfd, 1, 0) > 0 ? pollfd.revents : 0;
}

/* Notification IDs are sequential, but before Linux 5.19 the newest is received first. */
static void track_notification_id(struct seccomp_tracer *tracer, uint64_t id)
{
	if (!tracer->highest_id) {
		tracer->lowest_id = tracer->highest_id = id;
	} else if (id > tracer->highest_id) {
		tracer->unreceived_count += id - tracer->highest_id - 1;
		tracer->highest_id = id;
	} else if (id < tracer->lowest_id) {
		tracer->unreceived_count += tracer->lowest_id - id - 1;
		tracer->lowest_id = id;
	} else {
		tracer->unreceived_count--;
	}
	/* Once the queue is empty, an ID that was never received was cancelled by a signal. */
	if (tracer->unreceived_count && !(poll_listener(tracer->listener) & POLLIN)) {
		tracer->writer.log->header->lost_notifications++;
		tracer->unreceived_count = 0;
	}
}

/* Returns 0, or the errno with which the call must fail. */
static int log_syscall(struct event_writer *writer, const struct seccomp_data *data)
{
	const struct syscall_spec *spec = syscall_table_find(data->arch, data->nr);
	long arguments[COUNT(data->args)];
	struct argument_buffers buffers;

	/* The filter reports every call of an unknown ABI. */
	if (!spec) {
		event_writer_fail(writer, "uses a system call table that truedep does not know");
		return 0;
	}
	memcpy(arguments, data->args, sizeof arguments);

	struct call call = syscall_table_decode(spec, arguments);

	if (copy_arguments(writer->pid, &call, &buffers)) {
		if (syscall_events_must_announce(writer, &call) &&
		    syscall_events_announce(writer, &call) != ANNOUNCEMENT_ACCEPTED)
			return EIO;
		syscall_events_log(writer, &call, RESULT_PENDING);
	} else if (errno != EFAULT && errno != ENAMETOOLONG && errno != ESRCH) {
		event_writer_fail(writer,
		                  "does not let truedep read its memory; try --tracer shim");
	}
	if (call.action == CALL_EXEC && event_log_is_restart_pending(writer->log->header)) {
		procfs_kill_descendants();
		return ECANCELED;
	}
	if (call.action == CALL_CHDIR)
		writer->log->header->cwd_untracked = true;
	if (call.action == CALL_EXEC)
		writer->log->header->exec_count++;
	return 0;
}

static bool receive_notification(int listener, struct seccomp_notif *notification)
{
	*notification = (struct seccomp_notif){0};
	return !ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, notification);
}

static bool send_response(int listener, uint64_t id, int error_number)
{
	struct seccomp_notif_resp response = {
		.id = id,
		.error = -error_number,
		.flags = error_number ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};

	/* Retry, because a notification cannot be received twice. */
	return !TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

static void handle_notification(struct seccomp_tracer *tracer)
{
	struct log_header *header = tracer->writer.log->header;
	struct seccomp_notif notification;

	if (receive_notification(tracer->listener, &notification)) {
		track_notification_id(tracer, notification.id);

		int error_number = log_syscall(get_writer(tracer, (pid_t)notification.pid),
		                               &notification.data);

		if (!send_response(tracer->listener, notification.id, error_number) &&
		    !header->waits_killably)
			header->lost_notifications++;
	} else if (errno != EINTR) {
		if (tracer->tracees_exited || poll_listener(tracer->listener) & POLLHUP)
			tracer->tracees_exited = true;
		else
			header->lost_notifications++;
	}
}

struct pollfd seccomp_tracer_get_pollfd(const struct seccomp_tracer *tracer)
{
	return (struct pollfd){tracer->tracees_exited ? -1 : tracer->listener,
	                       tracer->has_thread ? 0 : POLLIN};
}

void seccomp_tracer_handle_poll(struct seccomp_tracer *tracer, short events)
{
	if (events & POLLIN)
		handle_notification(tracer);
	else if (events & POLLHUP)
		tracer->tracees_exited = true;
}

static void ignore_signal(int signal)
{
	(void)signal;
}

static void *run_thread(void *argument)
{
	struct seccomp_tracer *tracer = argument;
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, STOP_THREAD_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &mask, NULL);
	while (!tracer->should_stop && !tracer->tracees_exited)
		handle_notification(tracer);
	return NULL;
}

void seccomp_tracer_start_thread(struct seccomp_tracer *tracer)
{
	assert(!tracer->has_thread);
	if (tracer->listener < 0)
		return;
	sigaction(STOP_THREAD_SIGNAL, &(struct sigaction){.sa_handler = ignore_signal},
	          &tracer->old_action);
	tracer->has_thread = thread_start(&tracer->thread, run_thread, tracer);
	if (!tracer->has_thread)
		sigaction(STOP_THREAD_SIGNAL, &tracer->old_action, NULL);
}

void seccomp_tracer_stop_thread(struct seccomp_tracer *tracer)
{
	tracer->should_stop = true;
	if (tracer->has_thread)
		pthread_kill(tracer->thread, STOP_THREAD_SIGNAL);
}

void seccomp_tracer_join_thread(struct seccomp_tracer *tracer)
{
	if (!tracer->has_thread)
		return;
	/* Resend the signal, which is lost if it arrives just before the thread blocks. */
	for (;; seccomp_tracer_stop_thread(tracer)) {
		struct timespec deadline =
			ns_to_timespec(clock_get_ns(CLOCK_REALTIME) + RESIGNAL_INTERVAL_NS);

		if (pthread_timedjoin_np(tracer->thread, NULL, &deadline) != ETIMEDOUT)
			break;
	}
	sigaction(STOP_THREAD_SIGNAL, &tracer->old_action, NULL);
	tracer->has_thread = false;
}

/* Detaches from the build's pipes, terminal, process group and working directory. */
static _Noreturn void serve_daemons(int listener)
{
	struct pollfd pollfd = {.fd = 0, .events = POLLIN};
	struct seccomp_notif notification;

	setsid();
	prctl(PR_SET_NAME, "truedep-linger");
	if (dup2(listener, 0) < 0 || chdir("/"))
		_exit(1);
	descriptor_close_from(1);
	while (TEMP_FAILURE_RETRY(poll(&pollfd, 1, -1)) > 0 && !(pollfd.revents & ~POLLIN))
		if (receive_notification(pollfd.fd, &notification))
			send_response(pollfd.fd, notification.id, 0);
	_exit(0);
}

void seccomp_tracer_finish(struct seccomp_tracer *tracer)
{
	assert(!tracer->has_thread);
	if (tracer->listener < 0)
		return;
	if (!tracer->tracees_exited && !(poll_listener(tracer->listener) & POLLHUP) && !fork())
		serve_daemons(tracer->listener);
	close(tracer->listener);
}
