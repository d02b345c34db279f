#include "watch/debounce.h"

#include "base/file.h"
#include "base/path.h"
#include "watch/notify.h"
#include "watch/search.h"

#include <poll.h>
#include <sys/param.h>

enum {
	IDLE_TIMEOUT_MS = 20,  /* a burst ends after this long without an event */
	SAVE_TIMEOUT_MS = 250, /* or this long, if a save is in progress */
	MAX_BURST_MS = 2000,

	CREATION_EVENTS = IN_CREATE | IN_MOVED_TO,
	REMOVAL_EVENTS = IN_DELETE | IN_MOVED_FROM,
	WATCH_END_EVENTS = IN_MOVE_SELF | IN_DELETE_SELF | IN_UNMOUNT,
};

struct debouncer {
	struct arena *arena;
	const struct inputs *inputs;
	struct burst burst;
	size_t pending_save_count;
};

static void mark_input(struct debouncer *debouncer, struct input *input, uint32_t mask)
{
	if (!input->has_event)
		vector_push(debouncer->arena, &debouncer->burst.inputs, input);
	input->has_event = true;
	if (!(mask & (IN_MODIFY | IN_CLOSE_WRITE | CREATION_EVENTS | REMOVAL_EVENTS)))
		return;
	debouncer->pending_save_count -= input->is_being_saved;
	input->is_being_saved = mask & (IN_MODIFY | IN_CREATE | REMOVAL_EVENTS);
	debouncer->pending_save_count += input->is_being_saved;
}

/* Handles a created or removed name. Returns whether it is relevant. */
static bool handle_name_event(struct debouncer *debouncer, const struct notify_event *event,
                              bool is_input)
{
	const struct inputs *inputs = debouncer->inputs;
	const char *name = path_get_name(event->path);
	size_t length = name - event->path > 1 ? (size_t)(name - event->path) - 1 : 1;
	const struct directory_watch *directory_watch =
		map_get_bytes(&inputs->directory_watches, event->path, length);
	struct input *parent = map_get_bytes(&inputs->paths, event->path, length);
	bool is_listed = false;
	bool is_match = directory_watch && !is_input && event->mask & CREATION_EVENTS &&
	                search_may_match_entry(directory_watch, name, event->mask & IN_ISDIR);
	bool is_watched_directory = map_get(&inputs->directory_watches, event->path);

	for (const struct reference *reference = parent ? parent->references : NULL; reference;
	     reference = reference->next)
		is_listed |= reference->dependency->kind == DEPENDENCY_LISTING;
	if (is_listed)
		mark_input(debouncer, parent, 0);
	debouncer->burst.has_new_matches |= is_match;
	debouncer->burst.has_directory_change |= is_watched_directory;
	return is_listed || is_match || is_watched_directory;
}

/* Returns whether it is relevant. */
static bool handle_event(struct debouncer *debouncer, const struct notify_event *event)
{
	struct input *input = map_get(&debouncer->inputs->paths, event->path);
	bool is_relevant = input || event->mask & (IN_Q_OVERFLOW | WATCH_END_EVENTS);

	debouncer->burst.overflowed |= (event->mask & IN_Q_OVERFLOW) != 0;
	debouncer->burst.has_directory_change |= (event->mask & WATCH_END_EVENTS) != 0;
	if (input)
		mark_input(debouncer, input, event->mask);
	if (event->mask & (CREATION_EVENTS | REMOVAL_EVENTS) && *event->path)
		is_relevant |= handle_name_event(debouncer, event, input);
	return is_relevant;
}

static int64_t get_time_ms(void)
{
	return clock_get_ns(CLOCK_MONOTONIC) / 1000000;
}

struct burst debounce_wait_for_burst(struct arena *arena, const struct inputs *inputs,
                                     int inotify_fd)
{
	struct debouncer debouncer = {arena, inputs};
	int64_t first_ms = 0, last_ms = 0, timeout_ms = -1;

	for (;;) {
		for (struct notify_event event; notify_read_event(&event);) {
			if (!handle_event(&debouncer, &event))
				continue;
			last_ms = get_time_ms();
			first_ms = first_ms ?: last_ms;
		}
		if (first_ms) {
			int idle_ms =
				debouncer.pending_save_count ? SAVE_TIMEOUT_MS : IDLE_TIMEOUT_MS;

			timeout_ms =
				MIN(first_ms + MAX_BURST_MS, last_ms + idle_ms) - get_time_ms();
			if (timeout_ms <= 0)
				break;
		}
		poll(&(struct pollfd){inotify_fd, POLLIN}, 1, (int)timeout_ms);
	}
	vector_each (input, &debouncer.burst.inputs)
		(*input)->has_event = (*input)->is_being_saved = false;
	return debouncer.burst;
}
