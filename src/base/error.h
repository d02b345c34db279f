/* A failing function fills a `struct error` and returns false; only src/cli prints and exits. */
#pragma once

struct error {
	char message[1024]; /* one line: where, what, and if possible the remedy */
};

__attribute__((format(printf, 3, 4))) void error_format(struct error *error, bool with_errno,
                                                        const char *format, ...);

/* Both evaluate to false. error_system() appends strerror(errno). */
#define error_set(error, ...) (error_format(error, false, __VA_ARGS__), false)
#define error_system(error, ...) (error_format(error, true, __VA_ARGS__), false)
