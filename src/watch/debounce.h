/* Waits for a burst of inotify events on the inputs, and for its end. */
#pragma once

#include "watch/inputs.h"

struct burst {
	input_list inputs;         /* inputs that may have changed */
	bool has_directory_change; /* an ancestor of an input was created, deleted or moved */
	bool has_new_matches;      /* a new file matches a search */
	bool overflowed;
};

/* `inotify_fd` is the descriptor from notify_open(). */
struct burst debounce_wait_for_burst(struct arena *arena, const struct inputs *inputs,
                                     int inotify_fd);
