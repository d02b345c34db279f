#include "shim/shim.h"

#include "shim/patch_libc.h"

extern char __libc_single_threaded;
const char *gnu_get_libc_version(void);

#pragma weak __libc_single_threaded
#pragma weak gnu_get_libc_version

static struct event_log event_log;
static struct fd_cache descriptors[FD_CACHE_SIZE];
struct event_writer shim_writer = {.log = &event_log, .descriptors = descriptors};

char **shim_arguments, **shim_environment;
static long initial_pid;

bool shim_may_have_threads(void)
{
	return !&__libc_single_threaded || !__libc_single_threaded;
}

static bool is_exclusive(void)
{
	return !shim_may_have_threads() && bypass_syscall(getpid, 0) == initial_pid;
}

const char *shim_getenv(const char *name)
{
	size_t length = strlen(name);

	for (char **variable = shim_environment; variable && *variable; variable++)
		if (!strncmp(*variable, name, length))
			return *variable + length;
	return NULL;
}

bool shim_attach(void)
{
	const char *locator = shim_getenv(EVENT_LOG_VARIABLE "="), *program;

	if (!locator)
		return false;
	program = shim_arguments[0];
	event_writer_set_program(&shim_writer, program && *program ? program : "a process");
	initial_pid = bypass_syscall(getpid, 0);
	shim_writer.is_exclusive = is_exclusive;
	if (!event_log_attach(&event_log, locator, &shim_writer.trace_id))
		return false;
	shim_writer.cwd.cwd_epoch = event_log.header->cwd_epoch;
	event_writer_count_shim(&shim_writer, EVENT_SHIM_LOADED);
	return true;
}

/* Linked with `-z initfirst`, so this precedes every other constructor, even libc's. */
__attribute__((constructor)) static void initialize_shim(int argc UNUSED, char **argv, char **envp)
{
	shim_arguments = argv;
	shim_environment = envp;
	/* Only glibc passes those arguments. The LD_AUDIT copy of the shim has no libc. */
	if (!gnu_get_libc_version || !shim_attach())
		return;
	if (!patch_libc())
		event_writer_require_seccomp(
			&shim_writer, "has a libc whose internal calls the shim cannot follow");
}
