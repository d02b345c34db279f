/* Fuzzes the parsing and rewriting of a recipe line. */
#include "base/text.h"
#include "graph/shell.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	const char *line = arena_copy(&arena, data, size);

	shell_intercept_make(&arena, line, "hook");
	shell_remove_make(&arena, line);
	text_names_path(line, "/build/sub/x");
	return 0;
}
