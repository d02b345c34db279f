/* Runs its arguments under the restrictions of Docker's default seccomp profile. */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <unistd.h>

static const char *const refused_calls[] = {
	"bpf", "fanotify_init", "fsopen", "io_uring_setup", "kcmp", "keyctl", "mount", "move_mount",
	"open_by_handle_at", "open_tree", "perf_event_open", "pidfd_getfd", "pivot_root",
	"process_madvise", "setns", "umount2", "unshare", "userfaultfd",
	/* Older versions refuse these too. */
	"close_range", "pidfd_open"};

int main(int argc, char **argv)
{
	const unsigned long namespace_flags[] = {CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID,
	                                         CLONE_NEWNET};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	for (size_t i = 0; i < sizeof refused_calls / sizeof *refused_calls; i++)
		seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM),
		                 seccomp_syscall_resolve_name(refused_calls[i]), 0);
	for (size_t i = 0; i < sizeof namespace_flags / sizeof *namespace_flags; i++)
		seccomp_rule_add(
			filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
			SCMP_A0(SCMP_CMP_MASKED_EQ, namespace_flags[i], namespace_flags[i]));
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	if (argc < 2 || seccomp_load(filter))
		errx(1, "cannot load the filter, or no command was given");
	execvp(argv[1], argv + 1);
	err(1, "cannot run %s", argv[1]);
}
