#include "base/arena.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	ALIGNMENT = 8,
	MIN_BLOCK_SIZE = 64 << 10,
	MAX_BLOCK_SIZE = 8 << 20,
	CACHED_BLOCK_COUNT = 4,
};

struct arena_block {
	struct arena_block *next;
	size_t size;
};

/* AddressSanitizer can guard an allocation only if it has a block of its own, from malloc(). */
#ifdef ARENA_GUARDED
#define SHARED_BLOCKS false
#define map_block(size) (calloc(1, size) ?: MAP_FAILED)
#define unmap_block(block) free(block)
#else
#define SHARED_BLOCKS true
#define map_block(size) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
#define unmap_block(block) munmap(block, (block)->size)
#endif

void (*arena_exhausted)(void) = abort;

/* Most scratch arenas need only one block, and few are nested, so a few zeroed blocks are cached.
 */
static struct arena_block *_Atomic cached_blocks[CACHED_BLOCK_COUNT];

/* mmap() returns zeroed pages, which use no memory until they are touched. */
static char *add_block(struct arena *arena, size_t capacity)
{
	size_t size = capacity + sizeof(struct arena_block);
	struct arena_block *block = NULL;

	for (int i = 0; i < CACHED_BLOCK_COUNT && !block && capacity == MIN_BLOCK_SIZE; i++)
		block = atomic_exchange(&cached_blocks[i], NULL);
	if (!block && (block = map_block(size)) == MAP_FAILED)
		arena_exhausted();
	*block = (struct arena_block){arena->blocks, size};
	arena->blocks = block;
	arena->total_size += size;
	return (char *)(block + 1);
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (!SHARED_BLOCKS)
		return add_block(arena, size);
	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (size > arena->available_size || !arena->next) {
		size_t capacity = arena->total_size + MIN_BLOCK_SIZE;

		if (capacity > MAX_BLOCK_SIZE)
			capacity = MAX_BLOCK_SIZE;
		if (size > capacity / 2)
			return add_block(arena, size);
		arena->next = add_block(arena, capacity);
		arena->available_size = capacity;
	}
	arena->next += size;
	arena->available_size -= size;
	return arena->next - size;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	char *text = arena_alloc(arena, size);

	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

void arena_discard(void *allocation, size_t size)
{
	size_t padding = -(uintptr_t)allocation % LARGEST_PAGE;

	if (size >= padding + LARGEST_PAGE)
		madvise((char *)allocation + padding,
		        (size - padding) / LARGEST_PAGE * LARGEST_PAGE, MADV_DONTNEED);
}

void arena_free(struct arena *arena)
{
	if (arena->next && arena->total_size == MIN_BLOCK_SIZE + sizeof(struct arena_block)) {
		memset(arena->blocks + 1, 0, MIN_BLOCK_SIZE - arena->available_size);
		for (int i = 0; i < CACHED_BLOCK_COUNT && arena->blocks; i++)
			arena->blocks = atomic_exchange(&cached_blocks[i], arena->blocks);
	}
	for (struct arena_block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		unmap_block(block);
	}
	*arena = (struct arena){0};
}
