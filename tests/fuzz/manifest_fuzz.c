/* Parses and evaluates the input as a ninja manifest, then parses it as a dyndep file. */
#include "graph/ninja/ninja.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	struct graph *graph = graph_create(&arena, "/nowhere");
	const char *text = (const char *)data;
	strings dyndeps = {0};
	struct error error;

	if (ninja_parse(graph, "build.ninja", text, size, NINJA_MANIFEST_NO_INCLUDES, &error) &&
	    ninja_evaluate(graph, &dyndeps, &error))
		ninja_parse(graph, "build.dd", text, size, NINJA_DYNDEP, &error);
	return 0;
}
