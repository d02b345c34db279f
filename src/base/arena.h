/* A bump allocator, freed all at once. Not thread-safe. */
#pragma once

/* A zeroed arena is empty. */
struct arena {
	struct arena_block *blocks;
	char *next;
	size_t available_size, total_size;
};

/* Called when out of memory; must not return. */
extern void (*arena_exhausted)(void);

/* Returns zeroed, 8-byte-aligned memory. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* Copies `length` bytes and appends a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
__attribute__((format(printf, 2, 3))) char *arena_printf(struct arena *arena, const char *format,
                                                         ...);

/* Releases the whole pages of an allocation that is no longer used. */
void arena_discard(void *allocation, size_t size);

/* Leaves `arena` empty and reusable. */
void arena_free(struct arena *arena);

#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) struct arena name = {0}
