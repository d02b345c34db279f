/* Growable arrays in an arena. A zeroed vector is empty; growing it moves its items. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define VECTOR(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

#define vector_ensure_capacity(arena, vector, min_capacity) \
	((vector)->items = vector_reserve(arena, (vector)->items, sizeof *(vector)->items, \
	                                  min_capacity, &(vector)->capacity))

/* Appends the last argument, which must not itself grow the vector. */
#define vector_push(arena, vector, ...) \
	(vector_ensure_capacity(arena, vector, (vector)->count + 1), \
	 (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)

/* Iterates with `item` pointing to each element. */
#define vector_each(item, vector) \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     item && item < (vector)->items + (vector)->count; item++)

#define vector_sort(vector, compare) \
	((vector)->count \
	         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare) \
	         : (void)0)

/* Returns `items`, or a larger copy if `*capacity` is below `min_capacity`. */
__attribute__((returns_nonnull)) void *vector_reserve(struct arena *arena, void *items,
                                                      size_t item_size, size_t min_capacity,
                                                      size_t *capacity);

typedef VECTOR(const char *) strings;

bool strings_contain(const strings *list, const char *text);

void strings_sort_unique(strings *list);
