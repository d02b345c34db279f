#include "trace/signals.h"

#include "base/procfs.h"
#include "base/vector.h"
#include "intercept/bypass_syscall.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
	SENTINEL_STACK_SIZE = 16 << 10,
	STACK_ALIGNMENT = 16
};

bool signals_block(struct arena *arena, struct signals *signals, struct error *error)
{
	static const int handled[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
	                              SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < COUNT(handled); i++)
		sigaddset(&mask, handled[i]);
	*signals = (struct signals){.fd = signalfd(-1, &mask, SFD_CLOEXEC),
	                            .sentinel_stack = arena_alloc(arena, SENTINEL_STACK_SIZE)};
	if (signals->fd < 0)
		return error_system(error, "cannot watch for signals");
	/* musl would leave glibc's SIGRTMIN, which it reserves, out of the old mask. */
	bypass_syscall(rt_sigprocmask, SIG_BLOCK, &mask, &signals->old_mask, NSIG / 8);
	/* If SIGCHLD were ignored, the kernel would discard the command's exit status. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->old_child_action);
	/* Yama only lets this process read the memory of its descendants. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return true;
}

/* Shares the parent's memory, including errno, so it makes only raw system calls. */
static int run_sentinel_process(void *parent)
{
	bypass_syscall(prctl, PR_SET_PDEATHSIG, SIGKILL);
	while (bypass_syscall(getppid, 0) == (long)parent)
		bypass_syscall(ppoll, NULL, 0, NULL, NULL);
	return 0;
}

void signals_start_sentinel(struct signals *signals)
{
	char *top = signals->sentinel_stack + SENTINEL_STACK_SIZE;
	pid_t pid = clone(run_sentinel_process, top - (uintptr_t)top % STACK_ALIGNMENT,
	                  CLONE_VM | CLONE_FILES | CLONE_FS, (void *)(long)getpid());

	signals->sentinel_pid = pid > 0 ? pid : 0;
}

static void kill_sentinel(struct signals *signals)
{
	if (signals->sentinel_pid && !kill(signals->sentinel_pid, SIGKILL))
		waitpid(signals->sentinel_pid, NULL, __WCLONE);
	signals->sentinel_pid = 0;
}

static bool was_sent_to_group(struct signals *signals, const struct signalfd_siginfo *info,
                              pid_t command)
{
	int signal = (int)info->ssi_signo;

	/* The kernel signals a group's newest members first, so the sentinel has it by now. */
	if (signals->sentinel_pid && procfs_has_pending_signal(signals->sentinel_pid, signal)) {
		kill_sentinel(signals);
		signals_start_sentinel(signals);
		return true;
	}
	/* Without a sentinel, assume that the terminal and `kill 0` signal the group. */
	return (info->ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT)) ||
	       (pid_t)info->ssi_pid == command;
}

bool signals_receive(struct signals *signals, pid_t command)
{
	struct signalfd_siginfo info;
	struct sigaction action;

	if (read(signals->fd, &info, sizeof info) <= 0)
		return false;

	int signal = (int)info.ssi_signo;

	if (signal == SIGCHLD)
		return true;

	bool to_group = was_sent_to_group(signals, &info, command);

	/* A command such as timeout(1) moves to a group of its own. */
	if (!to_group || (getpgid(command) != getpgrp() && (pid_t)info.ssi_pid != command))
		kill(command, signal);
	sigaction(signal, NULL, &action);
	if (action.sa_handler != SIG_IGN && (pid_t)info.ssi_pid != command &&
	    (signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM)) {
		signals->interruption = signal;
		signals->to_group = to_group;
	}
	return false;
}

void signals_finish(struct signals *signals)
{
	/* signals_restore() reaps it later, to avoid waiting here. */
	if (signals->sentinel_pid)
		kill(signals->sentinel_pid, SIGKILL);
	/* A shell that is killed by a signal does not forward it. */
	if (signals->interruption && !signals->to_group)
		procfs_signal_descendants(signals->interruption);
}

void signals_restore(struct signals *signals)
{
	kill_sentinel(signals);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	close(signals->fd);
	sigaction(SIGCHLD, &signals->old_child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals->old_mask, NULL);
}
