#include "trace/inherited.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>

/* Shells use 3 to 9 for redirections, 10 up for `{name}<file`, and 63 down for `<(command)`. */
enum {
	MAX_DESCRIPTORS = 64
};

/* The value of the last "--jobserver-auth=": "READ,WRITE", or from make 4.4 "fifo:PATH"; or "". */
static const char *get_jobserver(struct arena *arena)
{
	const char *flags = getenv("MAKEFLAGS"), *value = "";

	while (flags && (flags = strstr(flags, "--jobserver-")) && (flags = strchr(flags, '='))) {
		if (!text_starts_with(flags - strlen("style"), "style"))
			value = flags + 1;
		flags++;
	}
	return arena_copy(arena, value, strcspn(value, " "));
}

static bool is_jobserver(struct arena *arena, const struct inherited *inherited, int fd,
                         const struct stat *status)
{
	if (!inherited->jobserver_path)
		return fd && strtol(get_jobserver(arena), NULL, 10) == fd;

	const struct stat fifo = file_lstat(inherited->jobserver_path);

	return fifo.st_ino == status->st_ino && fifo.st_dev == status->st_dev;
}

static void inspect_descriptor(struct arena *arena, struct inherited *inherited, int fd,
                               bool is_input)
{
	struct pollfd stream = {.fd = fd, .events = POLLIN};
	struct stat status;

	if (fstat(fd, &status) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
		return;
	if (S_ISREG(status.st_mode)) {
		const char *path =
			path_read_link(arena, arena_printf(arena, "/proc/self/fd/%d", fd));

		/* An unlinked file, such as a here-document, counts as a pipe. */
		if (path && status.st_nlink)
			vector_push(arena, &inherited->files, path);
		else
			inherited->has_piped_input = true;
	} else if (S_ISFIFO(status.st_mode) ? !is_jobserver(arena, inherited, fd, &status)
	                                    : is_input && S_ISSOCK(status.st_mode)) {
		/* `make -j` gives its jobs an empty pipe with no writer. */
		poll(&stream, 1, 0);
		inherited->has_piped_input |= stream.revents != POLLHUP;
	}
}

struct inherited inherited_find(struct arena *arena, int input)
{
	struct inherited inherited = {0};
	struct pollfd descriptors[MAX_DESCRIPTORS];
	struct rlimit limit;
	const char *jobserver = get_jobserver(arena);

	if (text_starts_with(jobserver, "fifo:"))
		inherited.jobserver_path = path_real(arena, jobserver + strlen("fifo:"));
	inspect_descriptor(arena, &inherited, input, true);
	for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
		descriptors[fd] = (struct pollfd){.fd = fd};
	/* One poll() finds all open descriptors. */
	getrlimit(RLIMIT_NOFILE, &limit);
	poll(descriptors, MIN(limit.rlim_cur, MAX_DESCRIPTORS), 0);
	for (int fd = 3; fd < MAX_DESCRIPTORS; fd++)
		if (!(descriptors[fd].revents & POLLNVAL) && !fcntl(fd, F_GETFD))
			inspect_descriptor(arena, &inherited, fd, false);
	return inherited;
}
