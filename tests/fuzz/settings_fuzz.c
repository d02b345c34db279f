#include "config/settings.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	struct settings settings = {.path = "/nowhere/truedep.yaml"};
	struct error error;

	settings_parse(&arena, (const char *)data, size, &settings, &error);
	return 0;
}
