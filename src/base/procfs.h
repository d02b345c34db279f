/* Process information from /proc, whose pids may belong to an outer PID namespace. */
#pragma once

#include <sys/types.h>

struct process {
	pid_t parent, group;
	char name[16];
};

/* Return pids in the namespace of /proc. */
pid_t procfs_get_own_pid(void);
pid_t procfs_get_parent_pid(void);

/* Returns false if `pid` does not exist. */
bool procfs_read_process(pid_t pid, struct process *process);

bool procfs_has_pending_signal(pid_t pid, int signal);

/* Signals the descendants that are in this process group. */
void procfs_signal_descendants(int signal);

/* Stops all descendants, then kills them, so that none reacts to another's exit. */
void procfs_kill_descendants(void);
