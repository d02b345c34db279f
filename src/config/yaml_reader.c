#include "config/yaml_reader.h"

#include <stdarg.h>

#define QUOTE_HINT "put quotes around a glob that starts with *, [ or {, as in \"*.proto\""

void yaml_fail(struct yaml_reader *reader, const char *format, ...)
{
	char message[sizeof reader->error->message];
	va_list arguments;

	if (reader->failed)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	error_format(reader->error, false, "%s:%zu: %s", reader->name, reader->line, message);
	reader->failed = true;
}

static void report_parser_error(struct yaml_reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *context = parser->context ? parser->context : "";
	const char *remedy = "check the indentation and quotes, and " QUOTE_HINT;

	if (parser->error == YAML_MEMORY_ERROR)
		arena_exhausted();
	reader->line = parser->problem_mark.line + 1;
	if (parser->error == YAML_READER_ERROR) {
		reader->line = 1;
		for (size_t i = 0; i < parser->problem_offset && i < reader->size; i++)
			reader->line += reader->text[i] == '\n';
		remedy = "save the file as UTF-8";
	} else if (strstr(context, "alias")) {
		yaml_fail(reader, "* starts an alias in YAML; " QUOTE_HINT);
	} else if (strstr(context, "quoted scalar") || strstr(context, "simple key")) {
		reader->line = parser->context_mark.line + 1;
	}
	yaml_fail(reader, "%s; %s", parser->problem, remedy);
}

static void read_next_event(struct yaml_reader *reader)
{
	if (reader->failed)
		return;
	reader->line = reader->event.start_mark.line + 1;
	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event)) {
		report_parser_error(reader);
	} else if (reader->event.type == YAML_ALIAS_EVENT) {
		reader->line = reader->event.start_mark.line + 1;
		yaml_fail(reader, "aliases are not supported; write the value out, or " QUOTE_HINT);
	}
}

static bool accept_event(struct yaml_reader *reader, yaml_event_type_t type)
{
	if (reader->failed || reader->event.type != type)
		return false;
	read_next_event(reader);
	return true;
}

void yaml_open(struct yaml_reader *reader, struct arena *arena, const char *name, const char *text,
               size_t size, struct error *error)
{
	*reader = (struct yaml_reader){arena, name, text, size, .error = error};
	if (!yaml_parser_initialize(&reader->parser))
		arena_exhausted();
	yaml_parser_set_input_string(&reader->parser, (const unsigned char *)text, size);
	read_next_event(reader);
	accept_event(reader, YAML_STREAM_START_EVENT);
	accept_event(reader, YAML_DOCUMENT_START_EVENT);
}

bool yaml_close(struct yaml_reader *reader)
{
	accept_event(reader, YAML_DOCUMENT_END_EVENT);
	if (accept_event(reader, YAML_DOCUMENT_START_EVENT))
		yaml_fail(reader, "a second document starts here; remove the ---");
	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	return !reader->failed;
}

static bool is_empty(const yaml_event_t *event)
{
	const char *value = (const char *)event->data.scalar.value;

	return event->type == YAML_SCALAR_EVENT &&
	       event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       (!*value || !strcmp(value, "~") || !strcmp(value, "null"));
}

static bool enter_collection(struct yaml_reader *reader, yaml_event_type_t type,
                             const char *subject, const char *type_name, const char *example)
{
	if (accept_event(reader, type))
		return true;
	if (is_empty(&reader->event)) {
		read_next_event(reader);
	} else if (reader->event.type != YAML_STREAM_END_EVENT) {
		reader->line = reader->event.start_mark.line + 1;
		yaml_fail(reader, "%s must be a %s, such as %s", subject, type_name, example);
	}
	return false;
}

bool yaml_enter_mapping(struct yaml_reader *reader, const char *subject, const char *example)
{
	return enter_collection(reader, YAML_MAPPING_START_EVENT, subject, "mapping", example);
}

bool yaml_enter_list(struct yaml_reader *reader, const char *subject, const char *example)
{
	return enter_collection(reader, YAML_SEQUENCE_START_EVENT, subject, "list", example);
}

const char *yaml_text(struct yaml_reader *reader, const char *subject)
{
	const yaml_event_t *event = &reader->event;

	reader->line = event->start_mark.line + 1;
	if (event->type != YAML_SCALAR_EVENT)
		yaml_fail(reader, "%s must be plain text; " QUOTE_HINT, subject);
	else if (is_empty(event) || !event->data.scalar.length)
		yaml_fail(reader, "%s is empty; give it a value or remove it", subject);
	else if (strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
		yaml_fail(reader, "%s holds a NUL byte; remove it", subject);
	if (reader->failed)
		return "";

	const char *text = arena_strdup(reader->arena, (const char *)event->data.scalar.value);

	read_next_event(reader);
	return text;
}

const char *yaml_next_key(struct yaml_reader *reader, struct map *seen)
{
	if (accept_event(reader, YAML_MAPPING_END_EVENT))
		return NULL;

	const char *key = yaml_text(reader, "a key");

	if (!map_add(reader->arena, seen, key))
		yaml_fail(reader, "'%s' is given twice; merge the two", key);
	return reader->failed ? NULL : key;
}

bool yaml_next_item(struct yaml_reader *reader)
{
	return !accept_event(reader, YAML_SEQUENCE_END_EVENT) && !reader->failed;
}
