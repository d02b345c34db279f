/* Opens a file under a storm of signals. Prints "interrupted" if several open() calls failed with
 * EINTR. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static void ignore_signal(int signal)
{
	(void)signal;
}

int main(void)
{
	const struct timeval interval = {.tv_usec = 2000};
	int interrupted_count = 0;

	sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
	/* Before Linux 5.19, a signal that coincides with the tracer's answer leaves no sign. */
	for (int i = 0; i < 300 && interrupted_count < 4; i++) {
		int fd = open("/", O_RDONLY);

		if (fd >= 0)
			close(fd);
		else
			interrupted_count += errno == EINTR;
	}
	if (interrupted_count == 4)
		puts("interrupted");

	/* A cancelled call shows only as a gap before the next one. */
	setitimer(ITIMER_REAL, &(struct itimerval){{0}}, NULL);
	return access("/", F_OK);
}
