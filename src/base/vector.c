#include "base/vector.h"

void *vector_reserve(struct arena *arena, void *items, size_t item_size, size_t min_capacity,
                     size_t *capacity)
{
	if (items && min_capacity <= *capacity)
		return items;

	size_t new_capacity = min_capacity > *capacity * 2 ? min_capacity : *capacity * 2;
	void *copy = arena_alloc(arena, new_capacity * item_size);

	if (items)
		memcpy(copy, items, *capacity * item_size);
	*capacity = new_capacity;
	return copy;
}

bool strings_contain(const strings *list, const char *text)
{
	vector_each (item, list)
		if (!strcmp(*item, text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort_unique(strings *list)
{
	size_t unique_count = 0;

	vector_sort(list, compare_strings);
	vector_each (item, list)
		if (!unique_count || strcmp(list->items[unique_count - 1], *item) != 0)
			list->items[unique_count++] = *item;
	list->count = unique_count;
}
