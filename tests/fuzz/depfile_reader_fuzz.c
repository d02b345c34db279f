/* Fuzzes the depfile parser, which must never return an empty input path. */
#include "depfile/reader.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	depfile_rules rules = {0};

	depfile_parse(&arena, (const char *)data, size, &rules);
	vector_each (rule, &rules)
		vector_each (input, &rule->inputs)
			if (!**input)
				abort();
	return 0;
}
