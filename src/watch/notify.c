#include "watch/notify.h"

#include "base/arena.h"

#include <fcntl.h>
#include <inotifytools/inotifytools.h>

/* Events are read directly, since version 3.14 of the library has no non-blocking read. */
static struct {
	int fd;
	char bytes[64 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t size, offset;
} queue;

int notify_open(struct error *error)
{
	/* The library does not expose its descriptor, which will be the lowest unused one. */
	int descriptor = open("/", O_PATH | O_CLOEXEC);

	if (descriptor >= 0 && !close(descriptor) && inotifytools_initialize()) {
		fcntl(descriptor, F_SETFD, FD_CLOEXEC);
		fcntl(descriptor, F_SETFL, O_NONBLOCK);
		queue.fd = descriptor;
		queue.size = queue.offset = 0;
		return descriptor;
	}
	if (descriptor >= 0 && (errno = inotifytools_error()) == EMFILE)
		error_format(error, false,
		             "too many programs use inotify; raise the sysctl "
		             "fs.inotify.max_user_instances");
	else
		error_format(error, true, "cannot use inotify");
	return -1;
}

void notify_close(void)
{
	inotifytools_cleanup();
}

bool notify_add(const char *directory, uint32_t events, struct error *error)
{
	if (inotifytools_watch_file(directory,
	                            (int)(events | IN_MASK_ADD | IN_ONLYDIR | IN_EXCL_UNLINK)))
		return true;

	int saved_errno = inotifytools_error();

	error_format(error, false, "cannot watch %s: %s", directory,
	             saved_errno == ENOSPC
	                     ? "the limit on inotify watches is reached; raise the sysctl "
	                       "fs.inotify.max_user_watches"
	                     : strerror(saved_errno));
	errno = saved_errno;
	return false;
}

void notify_rename_watches(const char *from, const char *to)
{
	SCOPED_ARENA(scratch);

	inotifytools_replace_filename(arena_printf(&scratch, "%s/", from),
	                              arena_printf(&scratch, "%s/", to));
}

bool notify_read_event(struct notify_event *result)
{
	if (queue.offset >= queue.size) {
		queue.size = read(queue.fd, queue.bytes, sizeof queue.bytes);
		queue.offset = 0;
	}
	if (queue.size <= 0)
		return false;

	const struct inotify_event *event =
		(const struct inotify_event *)(queue.bytes + queue.offset);

	queue.offset += (ssize_t)(sizeof *event + event->len);

	const char *directory = event->wd > 0 ? inotifytools_filename_from_wd(event->wd) : NULL;
	size_t length = directory ? strnlen(directory, PATH_MAX) : 0;

	/* The library appends a slash, unless the directory was deleted before its stat(). */
	length -= length && directory[length - 1] == '/';
	result->mask = event->mask;
	result->cookie = event->cookie;
	snprintf(result->path, sizeof result->path, "%.*s%s%s", (int)length,
	         length ? directory : "", event->len ? "/" : "", event->len ? event->name : "");
	return true;
}
