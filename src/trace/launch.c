#include "trace/launch.h"

#include "base/file.h"
#include "base/text.h"
#include "intercept/exec.h"
#include "trace/seccomp_tracer.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/prctl.h>

enum {
	STACK_SIZE = 64 << 10,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

struct child {
	struct launch *launch;
	char *const *environment;
	char **script_argv; /* "/bin/sh", the script, and its arguments */
	pid_t parent;
	int channel;
};

static const char *get_search_path(char *const *environment)
{
	for (; *environment; environment++)
		if (text_starts_with(*environment, "PATH="))
			return *environment + strlen("PATH=");
	return "/bin:/usr/bin";
}

/* Returns errno. Like execvp(), runs a file of unknown format with /bin/sh. */
static int exec_file(const struct child *child, const char *path)
{
	struct event_writer *writer = child->launch->writer;
	long result = exec_traced(writer, (struct at_path){AT_FDCWD, path},
	                          child->launch->request->argv, child->environment, 0);

	if (result == -ENOEXEC) {
		child->script_argv[1] = (char *)path;
		result = exec_traced(writer, (struct at_path){AT_FDCWD, child->script_argv[0]},
		                     child->script_argv, child->environment, 0);
	}
	return (int)-result;
}

static int exec_command(const struct child *child)
{
	const char *name = child->launch->request->argv[0];
	int search_errno = ENOENT;

	if (strchr(name, '/') || !*name)
		return exec_file(child, name);
	for (const char *entry = get_search_path(child->environment), *end;; entry = end + 1) {
		char path[PATH_MAX];

		end = strchrnul(entry, ':');
		if ((size_t)(end - entry) + strlen(name) + 2 <= sizeof path) {
			stpcpy(stpcpy(mempcpy(path, entry, (size_t)(end - entry)),
			              end > entry ? "/" : ""),
			       name);

			int exec_errno = exec_file(child, path);

			if (exec_errno == EACCES)
				search_errno = exec_errno;
			else if (exec_errno != ENOENT && exec_errno != ENOTDIR)
				return exec_errno;
		}
		if (!*end)
			return search_errno;
	}
}

static bool redirect_streams(const int streams[static 3])
{
	for (int fd = 0; fd < 3; fd++)
		if (streams[fd] &&
		    (streams[fd] == fd ? fcntl(fd, F_SETFD, 0) : dup2(streams[fd], fd)) < 0)
			return false;
	return true;
}

/* The child's message to its parent: an errno, or 0 with the seccomp listener attached. */
struct message {
	int start_errno;
	struct iovec data;
	struct msghdr header;
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(sizeof(size_t))));
};

static void initialize_message(struct message *message, int start_errno)
{
	*message = (struct message){.start_errno = start_errno,
	                            .data = {&message->start_errno, sizeof message->start_errno}};
	message->header = (struct msghdr){.msg_iov = &message->data,
	                                  .msg_iovlen = 1,
	                                  .msg_control = message->control,
	                                  .msg_controllen = sizeof message->control};
}

/* Returns false if the filter is installed, but its listener cannot be sent to the parent. */
static bool install_filter(const struct child *child)
{
	int listener = seccomp_tracer_install(child->launch->writer->log->header);
	struct message message;

	if (listener < 0)
		return true;
	initialize_message(&message, 0);

	struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);

	*control = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof listener),
	                            .cmsg_level = SOL_SOCKET,
	                            .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(control), &listener, sizeof listener);
	return sendmsg(child->channel, &message.header, 0) > 0;
}

/* Returns when the child execs or exits. */
static void receive_messages(int channel, struct launch *launch)
{
	struct message message;

	for (initialize_message(&message, 0);
	     TEMP_FAILURE_RETRY(recvmsg(channel, &message.header, MSG_CMSG_CLOEXEC)) > 0;
	     initialize_message(&message, 0)) {
		const struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);

		if (control)
			memcpy(&launch->listener, CMSG_DATA(control), sizeof launch->listener);
		launch->start_errno = message.start_errno;
	}
}

/*
 * Reports over a socket, because qemu-user ignores CLONE_VM. The parent is suspended until the
 * exec, so a call that triggers a seccomp notification would deadlock.
 */
static int run_child(void *argument)
{
	const struct child *child = argument;
	const struct launch *launch = child->launch;
	const struct trace_request *request = launch->request;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != child->parent)
		return EXIT_CANNOT_RUN;
	if ((!request->directory || !chdir(request->directory)) &&
	    (!launch->use_seccomp || install_filter(child))) {
		sigaction(SIGCHLD, launch->child_action, NULL);
		sigprocmask(SIG_SETMASK, launch->signal_mask, NULL);
		if (redirect_streams(request->streams))
			errno = exec_command(child);
	}

	int start_errno = errno;

	send(child->channel, &start_errno, sizeof start_errno, 0);
	return start_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

bool launch_command(struct arena *arena, struct launch *launch, struct error *error)
{
	const struct trace_request *request = launch->request;
	struct child child = {launch, request->environment ?: environ};
	char stack[STACK_SIZE] __attribute__((aligned(16)));
	size_t count = 1;
	int channels[2];

	assert(request->argv[0]);
	while (request->argv[count])
		count++;
	child.parent = getpid();
	child.script_argv = arena_array(arena, char *, count + 2);
	child.script_argv[0] = "/bin/sh";
	memcpy(child.script_argv + 2, request->argv + 1, count * sizeof(char *));

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channels))
		return error_system(error, "cannot start a process");
	child.channel = channels[1];
	launch->listener = -1;
	launch->pid =
		clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
	descriptor_close(&channels[1]);
	if (launch->pid > 0)
		receive_messages(channels[0], launch);
	descriptor_close(&channels[0]);
	return launch->pid > 0 || error_system(error, "cannot start a process");
}
