#include "watch/open_monitor.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

static bool is_ignored(const struct open_monitor *monitor, const char *path)
{
	vector_each (glob, &monitor->ignored)
		if (path_matches(*glob, path))
			return true;
	return !strcmp(path_get_name(path), "libtruedep.so");
}

/* The library's own recursion fails if a file is deleted during the traversal. */
static bool watch_tree(const struct open_monitor *monitor, const char *directory,
                       struct error *error)
{
	SCOPED_ARENA(scratch);
	struct error watch_error;

	if (is_ignored(monitor, directory))
		return true;
	if (!notify_add(directory, IN_OPEN | IN_CREATE | IN_MOVE, &watch_error))
		return errno == ENOENT || errno == ENOTDIR ||
		       error_set(error, "%s", watch_error.message);

	DIR *stream = opendir(directory);
	strings children = {0};

	if (!stream)
		return true;
	for (const struct dirent *entry; (entry = readdir(stream));) {
		if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
		    text_is_one_of(entry->d_name, ". .."))
			continue;

		const char *path = path_join(&scratch, directory, entry->d_name);

		if (S_ISDIR(file_lstat(path).st_mode))
			vector_push(&scratch, &children, path);
	}
	closedir(stream);
	vector_each (child, &children)
		if (!watch_tree(monitor, *child, error))
			return false;
	return true;
}

static void handle_directory_event(struct open_monitor *monitor, const struct notify_event *event)
{
	if (event->mask & IN_MOVED_FROM)
		monitor->moved_from = *event;
	if (event->mask & IN_MOVED_TO && event->cookie == monitor->moved_from.cookie)
		notify_rename_watches(monitor->moved_from.path, event->path);
	if (event->mask & (IN_CREATE | IN_MOVED_TO))
		watch_tree(monitor, event->path, &monitor->error);
}

static void read_events(struct open_monitor *monitor)
{
	for (struct notify_event event; notify_read_event(&event);) {
		if (event.mask & IN_Q_OVERFLOW) {
			error_format(&monitor->error, false,
			             "inotify lost events; raise the sysctl "
			             "fs.inotify.max_queued_events, or give smaller roots");
		} else if (event.mask & IN_ISDIR) {
			handle_directory_event(monitor, &event);
		} else if (event.mask & IN_OPEN && !map_get(&monitor->seen, event.path)) {
			const char *path = arena_strdup(&monitor->arena, event.path);

			map_add(&monitor->arena, &monitor->seen, path);
			if (!is_ignored(monitor, path))
				vector_push(&monitor->arena, &monitor->opened, path);
		}
	}
}

/* The kernel's queue is short, so it is emptied while the command runs. */
static void *run_thread(void *context)
{
	struct open_monitor *monitor = context;
	struct pollfd fds[] = {{monitor->stop_fd, POLLIN}, {monitor->inotify_fd, POLLIN}};

	while (!fds[0].revents) {
		poll(fds, COUNT(fds), -1);
		read_events(monitor);
	}
	return NULL;
}

bool open_monitor_start(struct open_monitor *monitor, const strings *roots, struct error *error)
{
	sigset_t all_signals, old_mask;

	if ((monitor->inotify_fd = notify_open(error)) < 0)
		return false;
	vector_each (root, roots)
		if (!watch_tree(monitor, *root, error))
			return false;
	/* watch_tree() has opened every directory. */
	for (struct notify_event event; notify_read_event(&event);)
		continue;
	if ((monitor->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
		return error_system(error, "cannot start to watch");

	/* Only the tracer's thread may receive signals. */
	sigfillset(&all_signals);
	pthread_sigmask(SIG_SETMASK, &all_signals, &old_mask);
	errno = pthread_create(&monitor->thread, NULL, run_thread, monitor);
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	return !errno || error_system(error, "cannot start to watch");
}

bool open_monitor_stop(struct open_monitor *monitor, struct error *error)
{
	eventfd_write(monitor->stop_fd, 1);
	pthread_join(monitor->thread, NULL);
	close(monitor->stop_fd);
	notify_close();
	return !*monitor->error.message || error_set(error, "%s", monitor->error.message);
}
