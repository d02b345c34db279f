/* An earlier JSON report. */
#include "audit/baseline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	struct baseline baseline;
	struct error error;

	baseline_parse(&arena, "baseline", (const char *)data, size, &baseline, &error);
	return 0;
}
