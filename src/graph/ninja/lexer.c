#include "graph/ninja/lexer.h"

#include "base/text.h"

size_t ninja_measure_newline(const char *pos)
{
	return *pos == '\n' ? 1 : *pos == '\r' && pos[1] == '\n' ? 2 : 0;
}

static void skip_spaces(struct parser *parser)
{
	for (;;) {
		while (*parser->pos == ' ')
			parser->pos++;
		if (*parser->pos != '$' || !ninja_measure_newline(parser->pos + 1))
			return;
		parser->pos += 1 + ninja_measure_newline(parser->pos + 1);
		parser->line++;
	}
}

size_t ninja_skip_comments(struct parser *parser)
{
	size_t indentation;

	while (parser->pos[indentation = strspn(parser->pos, " ")] == '#') {
		parser->pos = strchrnul(parser->pos, '\n');
		parser->pos += *parser->pos == '\n';
		parser->line++;
	}
	return indentation;
}

bool ninja_accept(struct parser *parser, const char *token)
{
	if (!text_starts_with(parser->pos, token) ||
	    (!strcmp(token, "|") && (parser->pos[1] == '|' || parser->pos[1] == '@')))
		return false;
	parser->pos += strlen(token);
	skip_spaces(parser);
	return true;
}

bool ninja_end_line(struct parser *parser)
{
	if (*parser->pos == '#')
		parser->pos = strchrnul(parser->pos, '\n');
	if (*parser->pos && !ninja_measure_newline(parser->pos))
		return FAIL(parser, "expected the end of the line, not '%c'", *parser->pos);
	parser->pos += ninja_measure_newline(parser->pos);
	parser->line++;
	return true;
}

bool ninja_read_name(struct parser *parser, struct span *name)
{
	*name = (struct span){parser->pos, ninja_measure_name(parser->pos, true)};
	if (!name->length)
		return *parser->pos == '\t' ? FAIL(parser, "ninja allows no tabs here; use spaces")
		                            : FAIL(parser, "expected a name");
	parser->pos += name->length;
	skip_spaces(parser);
	return true;
}

/* Reads up to one of `delimiters`, which must include `$`, and validates escapes. */
static bool read_text(struct parser *parser, const char *delimiters, struct span *text)
{
	const char *pos = text->start = parser->pos;

	while (*(pos += strcspn(pos, delimiters)) == '$') {
		bool has_braces = pos[1] == '{';
		size_t length = ninja_measure_name(pos + 1 + has_braces, has_braces);

		if (ninja_measure_newline(pos + 1)) {
			pos += 1 + ninja_measure_newline(pos + 1);
			pos += strspn(pos, " ");
			parser->line++;
		} else if (has_braces ? length && pos[2 + length] == '}'
		                      : length || (pos[1] && strchr("$ :^", pos[1]))) {
			pos += 2;
		} else {
			return FAIL(parser, "bad $-escape; a literal $ is written $$");
		}
	}
	text->length = (size_t)(pos - text->start);
	parser->pos = pos;
	return true;
}

bool ninja_read_paths(struct parser *parser)
{
	for (struct span path; read_text(parser, "$ :|\r\n", &path);) {
		if (!path.length)
			return true;
		vector_push(parser->graph->arena, &parser->paths, path);
		skip_spaces(parser);
	}
	return false;
}

bool ninja_expand_in_place(struct parser *parser, const struct ninja_edge *edge, struct span *text)
{
	const struct ninja_edge file_edge = {parser->scope};

	*text = ninja_expand(edge ?: &file_edge, *text);
	return text->start || FAIL(parser, NINJA_EXPANSION_ERROR);
}

bool ninja_read_value(struct parser *parser, bool should_expand, struct span *value)
{
	if (!ninja_accept(parser, "="))
		return FAIL(parser, "expected '=' or a statement such as 'build' or 'rule'");
	if (!read_text(parser, "$\r\n", value))
		return false;

	const char *source = value->start;

	if (should_expand && !ninja_expand_in_place(parser, NULL, value))
		return false;
	if (value->start != source)
		value->start = arena_copy(parser->graph->arena, value->start, value->length);
	return ninja_end_line(parser);
}

bool ninja_read_bindings(struct parser *parser, bool should_expand, ninja_bindings *bindings)
{
	for (size_t indentation; (indentation = ninja_skip_comments(parser));) {
		struct ninja_binding binding;

		if (!parser->pos[indentation] || ninja_measure_newline(parser->pos + indentation))
			break;
		skip_spaces(parser);
		if (!ninja_read_name(parser, &binding.name) ||
		    !ninja_read_value(parser, should_expand, &binding.value))
			return false;
		vector_push(parser->graph->arena, bindings, binding);
	}
	return true;
}
