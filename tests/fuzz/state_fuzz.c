#include "base/digest.h"
#include "step/state.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input becomes the payload of a valid header, or the checksum would reject all of them. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	size_t file_size = 3 * sizeof(uint64_t) + size;
	uint64_t *words = malloc(file_size);
	struct step_state state;

	memcpy(words, STATE_MAGIC, sizeof *words);
	words[1] = XXH3_64bits(data, size);
	words[2] = size;
	memcpy(words + 3, data, size);
	if (state_parse(&arena, (const char *)words, file_size, &state))
		vector_each (entry, &state.entries)
			if (strlen(entry->path) + strlen(entry->name) > size)
				abort();
	free(words);
	return 0;
}
