/*
 * Reads YAML with a known schema from libyaml's events. It builds no tree, so the schema limits
 * the nesting depth. Aliases are refused.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <yaml.h>

/* After the first error every function returns false or NULL, so loops simply end. */
struct yaml_reader {
	struct arena *arena;
	const char *name, *text;
	size_t size;
	yaml_parser_t parser;
	yaml_event_t event; /* the next one */
	size_t line;        /* of the last one read */
	struct error *error;
	bool failed;
};

/* `name` is for messages. An empty file reads as an empty mapping. */
void yaml_open(struct yaml_reader *reader, struct arena *arena, const char *name, const char *text,
               size_t size, struct error *error);

/* Returns whether the whole file was read without an error. */
bool yaml_close(struct yaml_reader *reader);

__attribute__((format(printf, 2, 3))) void yaml_fail(struct yaml_reader *reader, const char *format,
                                                     ...);

/* These return false for an empty value, too. `subject` and `example` go into an error. */
bool yaml_enter_mapping(struct yaml_reader *reader, const char *subject, const char *example);
bool yaml_enter_list(struct yaml_reader *reader, const char *subject, const char *example);

/* The next key, or NULL at the mapping's end. `seen` starts empty, and detects duplicates. */
const char *yaml_next_key(struct yaml_reader *reader, struct map *seen);

/* Whether the list has another item. */
bool yaml_next_item(struct yaml_reader *reader);

/* A scalar that is not empty; "" after an error. */
const char *yaml_text(struct yaml_reader *reader, const char *subject);
