/*
 * Directory watches, on libinotifytools. The library keeps one set of them for the whole process,
 * so these functions do too, for one thread at a time.
 */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/inotify.h>

/* An event on a watched directory or one of its entries. */
struct notify_event {
	uint32_t mask;   /* IN_Q_OVERFLOW means that events were lost, and has no path */
	uint32_t cookie; /* the same for both halves of a rename */
	char path[PATH_MAX + NAME_MAX + 1];
};

/* Starts with no watches. Returns a descriptor to poll, closed on exec; or -1. */
int notify_open(struct error *error);
void notify_close(void);

/*
 * Adds `events` to what is watched in a directory, whose path is absolute and resolved. On failure
 * errno is set too: ENOSPC at the limit on watches, which the message then names.
 */
bool notify_add(const char *directory, uint32_t events, struct error *error);

/* Updates the paths of the watches at and below a renamed directory. */
void notify_rename_watches(const char *from, const char *to);

/* Reads the next event without waiting. Poll only after this has returned false. */
bool notify_read_event(struct notify_event *event);
