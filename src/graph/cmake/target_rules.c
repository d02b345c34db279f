#include "graph/cmake/target_rules.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "depfile/reader.h"

/* With their recipes commented out, CMake's makefiles parse as depfiles. */
static void read_rules(struct arena *arena, const char *path, depfile_rules *rules)
{
	size_t size;
	char *text = file_read(arena, path, INT32_MAX, &size);

	if (!text)
		return;
	for (char *recipe = text; (recipe = strstr(recipe, "\n\t"));)
		*++recipe = '#';
	depfile_parse(arena, text, size, rules);
}

static struct node *get_node(struct graph *graph, const char *name)
{
	const char *path = path_join(graph->arena, graph->directory, name);

	return graph_get_node(graph, path, strlen(path));
}

void cmake_read_target_rules(struct graph *graph, const char *makefile, const char *custom_output)
{
	struct arena *arena = graph->arena;
	const char *path = path_join(arena, graph->directory, makefile),
		   *directory = path_get_directory(arena, path);
	depfile_rules rules = {0};

	read_rules(arena, path, &rules);
	read_rules(arena, path_join(arena, directory, "compiler_depend.make"), &rules);
	vector_each (rule, &rules) {
		struct node *target = get_node(graph, rule->targets.items[0]);

		if (!rule->inputs.count)
			continue;
		if (!target->producer) {
			target->producer = graph_add_step(graph);
			vector_push(arena, &target->producer->outputs, target);
			vector_push(arena, &target->producer->lines, "# recipe not read");
			if (path_below(target->name, directory) &&
			    text_ends_with(target->name, ".o"))
				vector_push(arena, &target->producer->order_only_inputs,
				            get_node(graph, custom_output));
		}
		vector_each (input, &rule->inputs)
			vector_push(arena, &target->producer->inputs, get_node(graph, *input));
	}
}
