/* Parses the input as .ninja_deps and as .ninja_log. */
#include "graph/ninja/ninja.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	static const char manifest[] =
		"rule r\n command = x\n deps = gcc\nbuild a: r\nbuild b: phony\n";
	struct graph *graph = graph_create(&arena, "/nowhere");
	strings dyndeps = {0};
	struct error error;

	if (!ninja_parse(graph, "build.ninja", manifest, sizeof manifest - 1,
	                 NINJA_MANIFEST_NO_INCLUDES, &error) ||
	    !ninja_evaluate(graph, &dyndeps, &error))
		abort();
	ninja_parse_deps_log(graph, (const char *)data, size);
	ninja_parse_build_log(graph, (const char *)data, size);
	return 0;
}
