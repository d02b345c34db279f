/* Records the files that any process opens below some directories. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "watch/notify.h"

#include <pthread.h>

/* Set `ignored`, and leave the rest zeroed. It replaces the process's watches. */
struct open_monitor {
	strings ignored; /* absolute globs */
	strings opened;  /* in order of first opening; read it only after open_monitor_stop() */

	struct arena arena;
	struct map seen;
	struct notify_event moved_from; /* the first half of a directory's latest rename */
	struct error error;
	int inotify_fd, stop_fd;
	pthread_t thread;
};

/* The roots are absolute and resolved. Symlinks below them are not followed. */
bool open_monitor_start(struct open_monitor *monitor, const strings *roots, struct error *error);

/* Returns false if an open may have been missed. */
bool open_monitor_stop(struct open_monitor *monitor, struct error *error);
