/*
 * The manifest grammar. An indented `name = value` belongs to the statement above it:
 *
 *   name = value
 *   rule NAME, pool NAME
 *   build OUTPUT... [| IMPLICIT...]: RULE INPUT... [| IMPLICIT...] [|| ORDER...] [|@ VALIDATION...]
 *   default TARGET...
 *   include FILE, subninja FILE
 */
#include "base/file.h"
#include "base/path.h"
#include "graph/ninja/lexer.h"

#include <assert.h>

enum {
	MAX_INCLUDE_DEPTH = 64,
	MAX_MANIFEST_SIZE = 2000 << 20,
	INITIAL_BUDGET = 64 << 20,
	BUDGET_PER_BYTE = 1024,
};

enum section {
	OUTPUTS,
	IMPLICIT_OUTPUTS,
	INPUTS,
	IMPLICIT_INPUTS,
	ORDER_ONLY_INPUTS,
	VALIDATIONS,
	SECTION_COUNT
};

static const char *copy_span(struct parser *parser, struct span span)
{
	return arena_copy(parser->graph->arena, span.start, span.length);
}

static bool parse_rule(struct parser *parser)
{
	struct ninja_rule *rule = arena_new(parser->graph->arena, struct ninja_rule);
	struct span name;

	if (!ninja_read_name(parser, &name) || !ninja_end_line(parser) ||
	    !ninja_read_bindings(parser, false, &rule->bindings))
		return false;
	rule->name = copy_span(parser, name);
	if (!ninja_find_binding(&rule->bindings, (struct span){"command", strlen("command")}))
		return FAIL(parser, "rule '%s' has no command", rule->name);
	map_put(parser->graph->arena, &parser->scope->rules, rule->name, rule);
	return true;
}

static void add_pool(struct parser *parser, const char *name, unsigned long depth)
{
	struct pool *pool = arena_new(parser->graph->arena, struct pool);

	pool->depth = (uint32_t)depth;
	map_put(parser->graph->arena, &parser->scope->shared->pools, name, pool);
}

static bool parse_pool(struct parser *parser)
{
	ninja_bindings bindings = {0};
	struct span name;

	if (!ninja_read_name(parser, &name) || !ninja_end_line(parser) ||
	    !ninja_read_bindings(parser, true, &bindings))
		return false;
	if (!bindings.count)
		return FAIL(parser, "pool '%s' has no depth", copy_span(parser, name));
	add_pool(parser, copy_span(parser, name),
	         strtoul(copy_span(parser, bindings.items[0].value), NULL, 10));
	return true;
}

/* Appends the nodes for `parser->paths` in the range [first, end) to `list`. */
static bool add_nodes(struct parser *parser, const struct ninja_edge *edge, size_t first,
                      size_t end, nodes *list)
{
	assert(first <= end && end <= parser->paths.count);
	vector_ensure_capacity(parser->graph->arena, list, list->count + end - first + 1);
	for (size_t i = first; i < end; i++) {
		struct span path = parser->paths.items[i];

		if (!ninja_expand_in_place(parser, edge, &path))
			return false;
		if (!path.length)
			return FAIL(parser, "a path is empty");
		list->items[list->count++] = graph_get_node(parser->graph, path.start, path.length);
	}
	return true;
}

/* Stores the end index of each section in `ends`. */
static bool read_build_line(struct parser *parser, size_t ends[SECTION_COUNT], struct span *rule)
{
	static const char *const separators[SECTION_COUNT] = {"", "|", ":", "|", "||", "|@"};

	for (enum section section = OUTPUTS; section < SECTION_COUNT; section++) {
		bool is_present = ninja_accept(parser, separators[section]);

		if (section == INPUTS && (!is_present || !parser->paths.count))
			return FAIL(parser, "expected outputs, a ':' and a rule");
		if ((section == INPUTS && !ninja_read_name(parser, rule)) ||
		    (is_present && !ninja_read_paths(parser)))
			return false;
		ends[section] = parser->paths.count;
	}
	return true;
}

static bool add_outputs(struct parser *parser, const struct ninja_edge *edge, size_t first,
                        size_t end, struct step *step)
{
	size_t old_count = step->outputs.count;

	if (!add_nodes(parser, edge, first, end, &step->outputs))
		return false;
	for (size_t i = old_count; i < step->outputs.count; i++) {
		struct node *output = step->outputs.items[i];

		if (output->producer && output->producer != step)
			return FAIL(parser, "more than one step makes %s", output->name);
		output->producer = step;
	}
	return true;
}

static bool apply_dyndep(struct parser *parser, const struct ninja_edge *edge, const size_t *ends)
{
	nodes first_output = {0};

	if (!add_nodes(parser, edge, 0, 1, &first_output))
		return false;

	struct step *step = first_output.items[0]->producer;

	if (!step)
		return true;
	step->restat |= edge->bindings.count > 0;
	return add_outputs(parser, edge, 1, ends[IMPLICIT_OUTPUTS], step) &&
	       add_nodes(parser, edge, ends[IMPLICIT_OUTPUTS], ends[IMPLICIT_INPUTS],
	                 &step->inputs);
}

static bool add_step(struct parser *parser, struct ninja_edge *edge, const size_t *ends,
                     struct span rule_name)
{
	const struct ninja_rule *rule = NULL;

	for (const struct ninja_scope *scope = parser->scope; scope && !rule; scope = scope->parent)
		rule = map_get_bytes(&scope->rules, rule_name.start, rule_name.length);
	if (!rule)
		return FAIL(parser, "there is no rule '%s'", copy_span(parser, rule_name));

	struct step *step = graph_add_step(parser->graph);

	step->location = (struct location){parser->path, parser->line};
	step->rule = rule->name;
	step->is_phony = !rule->bindings.count;
	step->unevaluated = step->is_phony ? NULL : edge;
	if (!add_outputs(parser, edge, 0, ends[IMPLICIT_OUTPUTS], step) ||
	    !add_nodes(parser, edge, ends[IMPLICIT_OUTPUTS], ends[IMPLICIT_INPUTS],
	               &step->inputs) ||
	    !add_nodes(parser, edge, ends[IMPLICIT_INPUTS], ends[ORDER_ONLY_INPUTS],
	               &step->order_only_inputs) ||
	    !add_nodes(parser, edge, ends[ORDER_ONLY_INPUTS], ends[VALIDATIONS],
	               &step->validations))
		return false;
	edge->rule = rule;
	edge->step = step;
	edge->explicit_outputs = ends[OUTPUTS];
	edge->explicit_inputs = ends[INPUTS] - ends[IMPLICIT_OUTPUTS];
	return true;
}

static bool parse_build(struct parser *parser)
{
	struct ninja_edge *edge = arena_new(parser->graph->arena, struct ninja_edge);
	uint32_t first_line = parser->line;
	struct span rule = {"", 0};
	size_t ends[SECTION_COUNT];

	edge->scope = parser->scope;
	if (!read_build_line(parser, ends, &rule) || !ninja_end_line(parser) ||
	    !ninja_read_bindings(parser, true, &edge->bindings))
		return false;

	uint32_t next_line = parser->line;

	parser->line = first_line;
	if (parser->kind == NINJA_DYNDEP ? !apply_dyndep(parser, edge, ends)
	                                 : !add_step(parser, edge, ends, rule))
		return false;
	parser->line = next_line;
	return true;
}

static bool parse_default(struct parser *parser)
{
	return ninja_read_paths(parser) &&
	       add_nodes(parser, NULL, 0, parser->paths.count, &parser->graph->defaults) &&
	       ninja_end_line(parser);
}

static bool load_file(struct parser *parser, const char *name, size_t *size)
{
	struct graph *graph = parser->graph;

	parser->path = path_join(graph->arena, graph->directory, name);
	vector_push(graph->arena, &graph->manifest_paths, parser->path);
	parser->pos = file_read(graph->arena, parser->path, MAX_MANIFEST_SIZE, size);
	return parser->pos;
}

static bool parse_statements(struct parser *parser, size_t size);

static bool parse_include(struct parser *parser, bool is_subninja)
{
	struct arena *arena = parser->graph->arena;
	struct parser included = *parser;
	size_t size;

	if (!ninja_read_paths(parser))
		return false;
	if (parser->paths.count != 1 || parser->kind != NINJA_MANIFEST)
		return FAIL(parser, "expected one file to include");
	if (!ninja_expand_in_place(parser, NULL, parser->paths.items))
		return false;
	if (++included.include_depth > MAX_INCLUDE_DEPTH)
		return FAIL(parser, "the file includes itself");
	if (!load_file(&included, copy_span(parser, *parser->paths.items), &size))
		return FAIL(parser, "cannot read %s: %s", included.path, strerror(errno));
	if (is_subninja) {
		included.scope = arena_new(arena, struct ninja_scope);
		*included.scope = (struct ninja_scope){parser->scope, parser->scope->shared};
	}
	return parse_statements(&included, size) && ninja_end_line(parser);
}

static bool parse_statement(struct parser *parser)
{
	struct span name;

	parser->paths.count = 0;
	if (!ninja_read_name(parser, &name))
		return false;

	const char *keyword = copy_span(parser, name);

	if (!strcmp(keyword, "build"))
		return parse_build(parser);
	if (!strcmp(keyword, "rule"))
		return parse_rule(parser);
	if (!strcmp(keyword, "pool"))
		return parse_pool(parser);
	if (!strcmp(keyword, "default"))
		return parse_default(parser);
	if (!strcmp(keyword, "include") || !strcmp(keyword, "subninja"))
		return parse_include(parser, *keyword == 's');

	struct span *value = arena_new(parser->graph->arena, struct span);

	if (!ninja_read_value(parser, true, value))
		return false;
	map_put(parser->graph->arena, &parser->scope->variables, keyword, value);
	return true;
}

static bool parse_statements(struct parser *parser, size_t size)
{
	const char *end = parser->pos + size;

	parser->line = 1;
	parser->scope->shared->expansion_budget += (int64_t)size * BUDGET_PER_BYTE;
	for (;;) {
		size_t indentation = ninja_skip_comments(parser);

		parser->pos += indentation;
		if (!*parser->pos)
			return parser->pos == end ||
			       FAIL(parser, "a NUL byte: this is not a manifest");
		if (ninja_measure_newline(parser->pos))
			ninja_end_line(parser);
		else if (indentation)
			return FAIL(parser,
			            "this indented line belongs to no rule or build statement");
		else if (!parse_statement(parser))
			return false;
	}
}

static bool parse_root_file(struct parser *parser, size_t size)
{
	static const struct ninja_rule phony = {"phony"};
	struct graph *graph = parser->graph;
	struct ninja_scope *scope = parser->scope = arena_new(graph->arena, struct ninja_scope);

	scope->shared = arena_new(graph->arena, struct ninja_shared);
	*scope->shared = (struct ninja_shared){.scratch.arena = graph->arena,
	                                       .expansion_budget = INITIAL_BUDGET};
	map_put(graph->arena, &scope->rules, phony.name, (void *)&phony);
	add_pool(parser, "console", 1);
	if (!parse_statements(parser, size))
		return false;

	const struct span *builddir = map_get(&scope->variables, "builddir");

	if (builddir)
		graph->log_directory =
			path_join(graph->arena, graph->directory, copy_span(parser, *builddir));
	return true;
}

bool ninja_parse(struct graph *graph, const char *name, const char *text, size_t size,
                 enum ninja_file_kind kind, struct error *error)
{
	struct parser parser = {.graph = graph, .error = error, .kind = kind};

	parser.path = path_join(graph->arena, graph->directory, name);
	parser.pos = arena_copy(graph->arena, text, size);
	return parse_root_file(&parser, size);
}

bool ninja_read_manifest(struct graph *graph, const char *name, struct error *error)
{
	struct parser parser = {.graph = graph, .error = error, .kind = NINJA_MANIFEST};
	size_t size;

	if (!load_file(&parser, name, &size))
		return error_system(error, "cannot read %s", parser.path);
	if (!parse_root_file(&parser, size))
		return false;
	graph_resolve(graph);
	return true;
}
