/* Runs untraced helper programs and captures their output. */
#pragma once

#include "base/file.h"

struct subprocess {
	char *const *argv;        /* searched for in PATH */
	char *const *environment; /* NULL to inherit */
	const char *directory;
	int output, errors; /* stdout and stderr descriptors; stdin is /dev/null */
};

/* Returns the wait status, or -1 with errno set if the program cannot start. */
int subprocess_run(const struct subprocess *process);

/* Returns an append-only, close-on-exec memfd, or -1 with errno set. */
int capture_open(void);

/* Returns the NUL-terminated contents of `capture` and truncates it. `size` may be NULL. */
char *capture_take(struct arena *arena, int capture, size_t *size);

/* Returns the end of `text`, without trailing newlines. */
const char *capture_tail(struct arena *arena, const char *text, int line_count);
