#include "graph/ninja/scope.h"

#include "base/path.h"
#include "base/text.h"
#include "graph/ninja/ninja.h"

enum {
	MAX_EXPANSION_DEPTH = 64,
	LOOKUP_COST = 8,
};

struct expansion {
	const struct ninja_edge *edge;
	struct ninja_shared *shared;
	bool quote_paths; /* in $in and $out, for the shell */
	int depth;
};

static bool span_equals(struct span span, const char *text)
{
	return span.length == strlen(text) && !memcmp(span.start, text, span.length);
}

const struct span *ninja_find_binding(const ninja_bindings *bindings, struct span name)
{
	for (size_t i = bindings->count; i--;) {
		const struct ninja_binding *binding = &bindings->items[i];

		if (binding->name.length == name.length &&
		    !memcmp(binding->name.start, name.start, name.length))
			return &binding->value;
	}
	return NULL;
}

size_t ninja_measure_name(const char *text, bool allow_dots)
{
	const char *c = text;

	while (((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z') || (*c >= '0' && *c <= '9') ||
	       *c == '_' || *c == '-' || (allow_dots && *c == '.'))
		c++;
	return (size_t)(c - text);
}

static bool emit_bytes(struct expansion *expansion, const char *bytes, size_t length)
{
	expansion->shared->expansion_budget -= (int64_t)length + LOOKUP_COST;
	if (expansion->shared->expansion_budget < 0)
		return false;
	buffer_add(&expansion->shared->scratch, bytes, length);
	return true;
}

static bool emit_paths(struct expansion *expansion, const nodes *list, size_t count, char separator)
{
	for (size_t i = 0; i < count; i++) {
		const char *name = list->items[i]->name;

		if (expansion->quote_paths)
			name = text_quote_for_shell(expansion->shared->scratch.arena, name);
		if (!emit_bytes(expansion, &separator, i > 0) ||
		    !emit_bytes(expansion, name, strlen(name)))
			return false;
	}
	return true;
}

static bool expand_text(struct expansion *expansion, struct span text);

/* Lookup order: the step, the rule, the file, then the enclosing files. */
static bool expand_variable(struct expansion *expansion, struct span name)
{
	const struct ninja_edge *edge = expansion->edge;
	const struct span *value;

	if (edge->rule && (span_equals(name, "in") || span_equals(name, "in_newline")))
		return emit_paths(expansion, &edge->step->inputs, edge->explicit_inputs,
		                  span_equals(name, "in") ? ' ' : '\n');
	if (edge->rule && span_equals(name, "out"))
		return emit_paths(expansion, &edge->step->outputs, edge->explicit_outputs, ' ');
	value = ninja_find_binding(&edge->bindings, name);

	/* Before ninja 1.14, a step without bindings uses the file's scope as its own. */
	if (!value && !edge->bindings.count && !expansion->shared->rule_precedes_file)
		value = map_get_bytes(&edge->scope->variables, name.start, name.length);
	if (!value && edge->rule && (value = ninja_find_binding(&edge->rule->bindings, name))) {
		bool expanded =
			++expansion->depth < MAX_EXPANSION_DEPTH && expand_text(expansion, *value);

		expansion->depth--;
		return expanded;
	}
	for (const struct ninja_scope *scope = edge->scope; scope && !value; scope = scope->parent)
		value = map_get_bytes(&scope->variables, name.start, name.length);
	return emit_bytes(expansion, value ? value->start : "", value ? value->length : 0);
}

static bool expand_text(struct expansion *expansion, struct span text)
{
	const char *pos = text.start, *end = pos + text.length, *dollar;

	while ((dollar = memchr(pos, '$', (size_t)(end - pos)))) {
		bool has_braces = dollar[1] == '{';
		bool ok = emit_bytes(expansion, pos, (size_t)(dollar - pos));
		struct span name = {dollar + 1 + has_braces,
		                    ninja_measure_name(dollar + 1 + has_braces, has_braces)};

		pos = dollar + 2;
		if (name.length) {
			ok = ok && expand_variable(expansion, name);
			pos = name.start + name.length + has_braces;
		} else if (dollar[1] == '\n' || dollar[1] == '\r') {
			pos += dollar[1] == '\r';
			while (pos < end && *pos == ' ')
				pos++;
		} else {
			ok = ok && emit_bytes(expansion, dollar[1] == '^' ? "\n" : dollar + 1, 1);
		}
		if (!ok)
			return false;
	}
	return emit_bytes(expansion, pos, (size_t)(end - pos));
}

struct span ninja_expand(const struct ninja_edge *edge, struct span text)
{
	struct expansion expansion = {edge, edge->scope->shared};
	struct buffer *scratch = &expansion.shared->scratch;

	if (!memchr(text.start, '$', text.length))
		return text;
	scratch->length = 0;
	if (!expand_text(&expansion, text))
		return (struct span){0};
	return (struct span){buffer_text(scratch), scratch->length};
}

/* Returns NULL if the value is empty. Clears `*ok` on failure. */
static const char *get_variable(struct graph *graph, const struct ninja_edge *edge,
                                const char *name, bool quote_paths, bool *ok)
{
	struct expansion expansion = {edge, edge->scope->shared, quote_paths};
	struct buffer *scratch = &expansion.shared->scratch;

	scratch->length = 0;
	*ok = *ok && expand_variable(&expansion, (struct span){name, strlen(name)});
	return *ok && scratch->length ? arena_copy(graph->arena, scratch->data, scratch->length)
	                              : NULL;
}

static const char *get_path_variable(struct graph *graph, const struct ninja_edge *edge,
                                     const char *name, bool *ok)
{
	const char *value = get_variable(graph, edge, name, false, ok);

	return value ? path_join(graph->arena, graph->directory, value) : NULL;
}

static bool evaluate_step(struct graph *graph, struct step *step, strings *dyndeps)
{
	const struct ninja_edge *edge = step->unevaluated;
	bool ok = true;

	edge->scope->shared->rule_precedes_file = graph->tool_version >= 114;

	const char *command = get_variable(graph, edge, "command", true, &ok);
	const char *pool = get_variable(graph, edge, "pool", false, &ok);
	const char *dyndep = get_variable(graph, edge, "dyndep", false, &ok);
	const char *response = get_variable(graph, edge, "rspfile_content", true, &ok);

	vector_push(graph->arena, &step->lines, command ?: "");
	step->pool = pool ? map_get(&edge->scope->shared->pools, pool) : NULL;
	step->depfile = get_path_variable(graph, edge, "depfile", &ok);
	step->response_file = get_path_variable(graph, edge, "rspfile", &ok);
	step->response = response ?: "";
	step->restat = get_variable(graph, edge, "restat", false, &ok);
	step->regenerates = get_variable(graph, edge, "generator", false, &ok);
	step->logs_deps = get_variable(graph, edge, "deps", false, &ok);
	step->unevaluated = NULL;
	if (dyndep)
		vector_push(graph->arena, dyndeps, dyndep);
	return ok;
}

bool ninja_evaluate(struct graph *graph, strings *dyndeps, struct error *error)
{
	vector_each (step, &graph->steps)
		if ((*step)->unevaluated && !evaluate_step(graph, *step, dyndeps))
			return error_set(error, "%s:%u: " NINJA_EXPANSION_ERROR,
			                 (*step)->location.path, (*step)->location.line);
	strings_sort_unique(dyndeps);
	return true;
}
