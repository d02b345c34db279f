#include "driver/exit_status.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

int propagate_exit_status(struct step_result result, const char *program, struct error *error)
{
	const int fatal_signal = WTERMSIG(result.wait_status);
	sigset_t all;

	if (result.start_errno)
		error_format(error, false, "cannot run '%s': %s", program,
		             strerror(result.start_errno));
	if (!WIFSIGNALED(result.wait_status))
		return WEXITSTATUS(result.wait_status);
	/* A second core dump would replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(fatal_signal, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	raise(fatal_signal);
	return 128 + fatal_signal;
}
