/* The manifest tokenizer. A function that fails sets `parser->error`. */
#pragma once

#include "graph/ninja/ninja.h"
#include "graph/ninja/scope.h"

/* The text at `pos` is NUL-terminated, and must outlive the parsed rules. */
struct parser {
	struct graph *graph;
	struct ninja_scope *scope;
	struct error *error;
	enum ninja_file_kind kind;
	const char *path, *pos;
	uint32_t line;
	int include_depth;
	VECTOR(struct span) paths;
};

#define FAIL(parser, format, ...) \
	error_set((parser)->error, "%s:%u: " format, (parser)->path, (parser)->line, ##__VA_ARGS__)

/* Returns the length of the LF or CRLF at `pos`, or 0. */
size_t ninja_measure_newline(const char *pos);

/* Returns the indentation of the next line that is not a comment. */
size_t ninja_skip_comments(struct parser *parser);

bool ninja_accept(struct parser *parser, const char *token);

bool ninja_end_line(struct parser *parser);

bool ninja_read_name(struct parser *parser, struct span *name);

/* Appends unexpanded paths to `parser->paths`, up to `:`, `|` or a newline. */
bool ninja_read_paths(struct parser *parser);

/* Uses the scope of `edge`, or of the file if `edge` is NULL. */
bool ninja_expand_in_place(struct parser *parser, const struct ninja_edge *edge, struct span *text);

bool ninja_read_value(struct parser *parser, bool should_expand, struct span *value);

/* Reads the indented `name = value` lines after a statement. */
bool ninja_read_bindings(struct parser *parser, bool should_expand, ninja_bindings *bindings);
