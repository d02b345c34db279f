/* Finds inherited descriptors, which a command can read without opening a path. */
#pragma once

#include "trace/access.h"

struct inherited {
	strings files;              /* regular files that are open for reading */
	bool has_piped_input;       /* data can arrive from a pipe or a socket */
	const char *jobserver_path; /* make's jobserver FIFO, or NULL */
};

/* `input` will be the command's standard input. */
struct inherited inherited_find(struct arena *arena, int input);
