#include "base/path.h"
#include "base/text.h"
#include "graph/build.h"

static void read_configuration(struct arena *arena, struct build *build)
{
	const char *path = path_join(arena, build->directory, "meson-info/meson-info.json"),
		   *source;
	json_auto_t *info = json_load_file(path, 0, NULL);

	if (info && !json_unpack(info, "{s:{s:s}}", "directories", "source", &source))
		build->source_directory = path_resolve(arena, source);
}

/* A target's objects and generated sources are in a directory NAME.p. */
static void group_steps(struct graph *graph)
{
	struct map groups = {0};

	vector_each (step, &graph->steps) {
		const char *name = step_get_name(*step), *end = strstr(name, ".p/");
		struct group *group =
			end ? map_get_bytes(&groups, name, (size_t)(end - name)) : NULL;

		if (end && !group) {
			group = graph_add_group(graph, name, (size_t)(end - name));
			map_put(graph->arena, &groups, group->name, group);
		}
		graph_add_to_group(graph, group, *step);
		if (group && !group->order_only_inputs.count)
			group->order_only_inputs = (*step)->order_only_inputs;
	}
}

static bool is_action(const struct graph *graph, const struct step *step)
{
	(void)graph;
	return text_starts_with(step_get_name(step), "meson-");
}

static const struct rule_role rule_roles[] = {
	{"_COMPILER", ROLE_COMPILE},
	{"_PCH", ROLE_COMPILE},
	{"_LINKER", ROLE_LINK},
	{"SHSYM", ROLE_LINK},
	{0},
};

const struct build_system meson_system = {
	.is_generator = true,
	.marker_file = "meson-private",
	.source_file = "meson.build",
	.custom_command = "custom_target",
	.internal_files = "meson.build",
	.internal_paths = {"/meson-private/", "/meson-logs/", "/meson-info/"},
	.rule_roles = rule_roles,
	.fixes.add_input = "add it to depend_files, or " FIX_WITH_RUN,
	.fixes.add_ordering = "add the target that makes it to the sources, or to depends",
	.fixes.write_outputs = "have the command write each output, last of all; if it makes no "
			       "file, use run_target()",
	.fixes.declare_output = "add it to output, or have the command remove it",
	.fixes.remove_input = "remove it from input or depend_files, or " FIX_WITH_RUN,
	.fixes.remove_ordering = "remove it from the target's sources or dependencies",
	.fixes.remove_glob = "drop the glob, and " FIX_WITH_RUN,
	.read_configuration = read_configuration,
	.apply_conventions = group_steps,
	.is_action = is_action,
};
