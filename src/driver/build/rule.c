#include "driver/build/rule.h"

#include "base/path.h"
#include "config/path_filter.h"
#include "graph/role.h"
#include "graph/shell.h"

struct converter {
	struct arena *arena, *scratch;
	struct build_rule *rule;
	struct map visited;
};

bool rule_needs_trace(unsigned kinds, const char *output, bool traces_all)
{
	if (traces_all && kinds & (COMMAND_COMPILE | COMMAND_LINK | COMMAND_LINK_SCRIPT))
		return role_has_generator_work((kinds & ~COMMAND_COMPILE) | COMMAND_OTHER, output);
	return role_has_generator_work(kinds, output);
}

const char *rule_normalize_line(struct arena *arena, const char *line)
{
	shell_commands commands = {0};

	line += strspn(line, " \t");
	if (!strpbrk(line, "!\"#$&()*;<>?[]^`{|}~"))
		shell_split(arena, line, &commands);
	return commands.count == 1 && commands.items->start == line
	               ? shell_join_words(arena, &commands.items->words)
	               : arena_strdup(arena, line);
}

bool rule_line_only_prints(const char *line, unsigned kinds)
{
	return !(kinds & ~COMMAND_PROGRESS) && !strchr(line, '`') && !strstr(line, "$(");
}

/* ninja looks through a phony step to its inputs. One without any is a file, or always dirty. */
static void add_prerequisites(struct converter *converter, const nodes *inputs, bool is_make)
{
	vector_each (input, inputs) {
		const struct step *alias = is_make ? NULL : node_get_alias(*input);
		/* ninja's rules are cached, so their symlinks must not be resolved. */
		const char *path = is_make ? (*input)->file->path
		                           : path_normalize(converter->scratch,
		                                            path_join(converter->scratch,
		                                                      converter->rule->directory,
		                                                      (*input)->name));

		if (!map_add(converter->scratch, &converter->visited, path))
			continue;
		if (alias && alias->inputs.count + alias->order_only_inputs.count)
			add_prerequisites(converter, &alias->inputs, is_make);
		else
			vector_push(converter->arena, &converter->rule->prerequisites,
			            arena_strdup(converter->arena, path));
	}
}

static struct parent_target describe_parent(struct arena *arena, const struct step *step)
{
	struct parent_target parent = {arena_strdup(arena, step_get_file(step)->path)};

	if (!step->inputs.count && step->target_name) {
		parent.directory = arena_strdup(arena, step->directory);
		parent.name = arena_strdup(arena, step->target_name);
	}
	return parent;
}

static void describe_make_step(struct converter *converter, const struct step *step)
{
	struct arena *arena = converter->arena;
	struct build_rule *rule = converter->rule;
	const char *output = rule->outputs.items[0];

	/* A recipe is told only one of its targets. */
	rule->outputs.count = 1;
	rule->rule.newer_inputs = NEWER_INPUTS_ALL;
	rule->rule.target_name = arena_strdup(arena, step->target_name ?: output);
	vector_each (line, &step->lines)
		if (!rule_line_only_prints(*line, role_classify_line(*line)))
			vector_push(arena, &rule->rule.recipe, rule_normalize_line(arena, *line));
	for (const struct step *parent = step->parent_rule; parent; parent = parent->parent_rule)
		if (!parent->is_phony)
			vector_push(arena, &rule->rule.parent_targets,
			            describe_parent(arena, parent));
	add_prerequisites(converter, &step->discovered, true);
}

static const char *copy_path(struct arena *arena, const char *path)
{
	return path ? path_resolve_parent(arena, path) : NULL;
}

static void describe_ninja_step(struct arena *arena, const struct step *step,
                                struct build_rule *rule)
{
	rule->rule.target_name = arena_strdup(arena, step_get_name(step));
	vector_push(arena, &rule->rule.recipe, arena_strdup(arena, step->lines.items[0]));
	if (step->response_file && step->response && *step->response)
		vector_push(arena, &rule->rule.recipe, arena_strdup(arena, step->response));
	rule->depfile = copy_path(arena, step->depfile);
	rule->response_file = copy_path(arena, step->response_file);
	rule->has_restat = step->restat;
	/* With `deps = msvc`, ninja takes the inputs from what the command prints. */
	rule->is_unskippable = rule->is_configure || (step->logs_deps && !step->depfile);
}

static bool makes_manifest(struct graph *graph, const struct step *step)
{
	return !graph->is_make &&
	       graph_get_file(graph, "/", graph->manifest_paths.items[0])->producer == step;
}

/* The names of rules are more reliable than commands, which may run an unknown compiler. */
static bool is_traced(enum step_role role, unsigned kinds, const char *output, bool traces_all)
{
	if (kinds & COMMAND_TRUEDEP)
		return false;
	if (role == ROLE_COMPILE || role == ROLE_LINK)
		return traces_all ||
		       (role == ROLE_LINK && kinds & COMMAND_OTHER &&
		        kinds & (COMMAND_LINK | COMMAND_LINK_SCRIPT | COMMAND_FILE_OPERATION));
	return (role == ROLE_GENERATOR || role == ROLE_ACTION) &&
	       rule_needs_trace(kinds, output, traces_all);
}

bool rule_from_step(struct arena *arena, const struct build *build, struct graph *graph,
                    const struct step *step, bool traces_all, struct build_rule *rule)
{
	SCOPED_ARENA(scratch);
	struct converter converter = {arena, &scratch, rule};
	const enum step_role role = role_classify(build->system, graph, step);

	if (role == ROLE_ALIAS || step->is_phony || step->starts_sub_make ||
	    (role == ROLE_COMPILE && !traces_all))
		return false;

	const unsigned kinds = role_classify_lines(&step->lines);

	*rule = (struct build_rule){.directory = arena_strdup(arena, step->directory),
	                            .is_configure = makes_manifest(graph, step) &&
	                                            !(kinds & COMMAND_TRUEDEP),
	                            .is_likely_action = role == ROLE_ACTION};
	if (!rule->is_configure && !is_traced(role, kinds, step_get_name(step), traces_all))
		return false;
	vector_each (output, &step->outputs)
		vector_push(arena, &rule->outputs, arena_strdup(arena, (*output)->file->path));
	if (!rule->is_configure)
		add_prerequisites(&converter, &step->inputs, graph->is_make);
	if (graph->is_make)
		describe_make_step(&converter, step);
	else
		describe_ninja_step(arena, step, rule);
	return true;
}

bool rule_for_cmake_makefiles(struct arena *arena, const char *directory, struct build_rule *rule)
{
	const struct build build = build_describe(arena, directory, true, "make", NULL);

	if (!build.configure_command)
		return false;
	*rule = (struct build_rule){
		.directory = directory, .is_configure = true, .is_unskippable = true};
	vector_push(arena, &rule->outputs,
	            path_join(arena, directory, RULE_CMAKE_CONFIGURE_OUTPUT));
	vector_push(arena, &rule->rule.recipe, build.configure_command);
	return true;
}

bool rule_is_outside_project(const char *directory, const char *path)
{
	return path_is_system(path) || path_is_user_setting(path, getenv("HOME"), directory);
}
