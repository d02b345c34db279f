/* ninja's variable scopes and `$` expansion. */
#pragma once

#include "base/buffer.h"
#include "graph/graph.h"

/* Not NUL-terminated. */
struct span {
	const char *start;
	size_t length;
};

struct ninja_binding {
	struct span name, value;
};

typedef VECTOR(struct ninja_binding) ninja_bindings;

/* A rule's bindings are expanded for each step. */
struct ninja_rule {
	const char *name;
	ninja_bindings bindings;
};

/* State common to a manifest and its includes. */
struct ninja_shared {
	struct map pools;
	struct buffer scratch;
	bool rule_precedes_file;  /* from ninja 1.14, also for a step without bindings */
	int64_t expansion_budget; /* in bytes; grows with each file parsed */
};

/* The top-level manifest or a `subninja`. */
struct ninja_scope {
	struct ninja_scope *parent;
	struct ninja_shared *shared;
	struct map variables, rules;
};

/* A `build` statement, kept for ninja_evaluate(). */
struct ninja_edge {
	const struct ninja_scope *scope;
	const struct ninja_rule *rule; /* NULL while only the step's own bindings apply */
	const struct step *step;
	ninja_bindings bindings;
	size_t explicit_inputs, explicit_outputs;
};

/* Returns the last binding, or NULL. */
const struct span *ninja_find_binding(const ninja_bindings *bindings, struct span name);

/* Only `${...}` and declarations allow dots in a name. */
size_t ninja_measure_name(const char *text, bool allow_dots);

/*
 * Expands validated `text`. The result is valid until the next expansion. Its `start` is NULL if
 * the depth limit or `expansion_budget` is exceeded.
 */
struct span ninja_expand(const struct ninja_edge *edge, struct span text);

#define NINJA_EXPANSION_ERROR "variables refer to each other in a circle, or expand without bound"
