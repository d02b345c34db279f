#include "base/procfs.h"

#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

static char *read_proc_file(struct arena *arena, pid_t pid, const char *name)
{
	size_t size;

	return file_read(arena, arena_printf(arena, "/proc/%d/%s", pid, name), 1 << 20, &size);
}

pid_t procfs_get_own_pid(void)
{
	char text[16] = "";

	return readlink("/proc/self", text, sizeof text - 1) > 0 ? (pid_t)strtol(text, NULL, 10)
	                                                         : getpid();
}

pid_t procfs_get_parent_pid(void)
{
	struct process self;

	return procfs_get_own_pid() != getpid() && procfs_read_process(procfs_get_own_pid(), &self)
	               ? self.parent
	               : getppid();
}

bool procfs_read_process(pid_t pid, struct process *process)
{
	SCOPED_ARENA(scratch);
	/* The format is "PID (NAME) STATE PARENT GROUP ...". NAME may contain any byte. */
	char *text = read_proc_file(&scratch, pid, "stat");
	char *name = text ? strchr(text, '(') : NULL, *rest = name ? strrchr(name, ')') : NULL;

	if (!rest || strlen(rest) < strlen(") S "))
		return false;
	snprintf(process->name, sizeof process->name, "%.*s", (int)(rest - name - 1), name + 1);
	process->parent = (pid_t)strtol(rest + strlen(") S "), &rest, 10);
	process->group = (pid_t)strtol(rest, NULL, 10);
	return true;
}

bool procfs_has_pending_signal(pid_t pid, int signal)
{
	SCOPED_ARENA(scratch);
	const char *text = read_proc_file(&scratch, pid, "status"),
		   *line = text ? strstr(text, "\nShdPnd:") : NULL;

	return line && strtoull(line + strlen("\nShdPnd:"), NULL, 16) >> (signal - 1) & 1;
}

/* `group` is 0 for any process group. */
static bool is_descendant(pid_t pid, pid_t ancestor, pid_t group)
{
	struct process process;

	while (pid > 1 && procfs_read_process(pid, &process) &&
	       (!group || process.group == group)) {
		if (process.parent == ancestor)
			return true;
		pid = process.parent;
	}
	return false;
}

static void signal_descendants(int signal, bool only_in_group)
{
	SCOPED_ARENA(scratch);
	const strings names = file_list_directory(&scratch, "/proc");
	pid_t own_pid = procfs_get_own_pid();
	VECTOR(pid_t) descendants = {0};
	struct process self;

	if (!procfs_read_process(own_pid, &self))
		return;
	vector_each (name, &names) {
		pid_t pid = (pid_t)strtol(*name, NULL, 10);

		if (is_descendant(pid, own_pid, only_in_group ? self.group : 0))
			vector_push(&scratch, &descendants, pid);
	}
	vector_each (pid, &descendants) {
		if (own_pid == getpid()) {
			kill(*pid, signal);
		} else {
			SCOPED_DESCRIPTOR fd = open(arena_printf(&scratch, "/proc/%d", *pid),
			                            O_RDONLY | O_CLOEXEC);

			syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0);
		}
	}
}

void procfs_signal_descendants(int signal)
{
	signal_descendants(signal, true);
}

void procfs_kill_descendants(void)
{
	signal_descendants(SIGSTOP, false);
	signal_descendants(SIGKILL, false);
}
