/* A growable byte string in an arena. */
#pragma once

#include "base/arena.h"

/* Initialize with `{.arena = arena}`. `data` is NULL while unused, then NUL-terminated. */
struct buffer {
	struct arena *arena;
	char *data;
	size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char c);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

/* Returns `data`, or "" if that is NULL. */
const char *buffer_text(const struct buffer *buffer);

void buffer_reserve(struct buffer *buffer, size_t length);
