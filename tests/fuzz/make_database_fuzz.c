/* Fuzzes the `make -p` parser. */
#include "graph/make/database.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	struct make_database database;

	make_database_parse(&arena, (const char *)data, size, &database);
	return 0;
}
