/*
 * Variables come first, as `NAME := value`. After "# Files" come entries such as this, in which
 * nothing is escaped:
 *
 *   # Not a target:
 *   out: VARIABLE = for this target
 *   out: input input | order-only
 *   #  Also makes: other
 *   #  recipe to execute (from 'Makefile', line 9):
 *   	-command
 */
#include "graph/make/database.h"

#include "base/text.h"

/* A list of names that is split after all entries are parsed. */
struct deferred_list {
	strings *list;
	char *text;
};

struct parser {
	struct arena *arena;
	struct make_database *database;
	VECTOR(struct deferred_list) deferred_lists;
	size_t max_spaces; /* in any name */
	struct make_entry *entry;
};

static char *skip_prefix(char *line, const char *prefix)
{
	return text_starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

static void defer_split(struct parser *parser, strings *list, char *text)
{
	if (text)
		vector_push(parser->arena, &parser->deferred_lists,
		            (struct deferred_list){list, text});
}

/* Names may contain spaces, so this takes the longest run of words that names an entry. */
static void split_names(const struct parser *parser, const struct deferred_list *deferred_list)
{
	for (char *start = deferred_list->text; *(start += strspn(start, " "));) {
		char *end = strchrnul(start, ' '), *candidate_end = end;

		for (size_t i = 0; i < parser->max_spaces && *candidate_end; i++) {
			candidate_end = strchrnul(candidate_end + 1, ' ');
			if (map_get_bytes(&parser->database->entries, start,
			                  (size_t)(candidate_end - start)))
				end = candidate_end;
		}
		vector_push(parser->arena, deferred_list->list, start);
		start = end + (*end != '\0');
		*end = '\0';
	}
}

struct make_entry *make_database_intern(struct arena *arena, struct make_database *database,
                                        const char *name)
{
	struct make_entry *entry = map_get(&database->entries, name);

	if (!entry) {
		entry = arena_new(arena, struct make_entry);
		entry->name = name;
		map_put(arena, &database->entries, name, entry);
	}
	return entry;
}

static void start_entry(struct parser *parser, char *line, bool is_target)
{
	enum {
		MAX_SPACES = 32
	};
	char *colon = strstr(line, ": ");
	size_t spaces = 0;

	parser->entry = NULL;
	if (!colon && !text_ends_with(line, ":"))
		return;
	colon = colon ?: line + strlen(line) - 1;

	char *inputs = colon + 1, *order_only_inputs = strstr(inputs, " | ");

	colon[colon > line && colon[-1] == ':' ? -1 : 0] = '\0';
	if (order_only_inputs)
		*order_only_inputs = '\0';
	for (const char *c = line; *c; c++)
		spaces += *c == ' ';
	if (spaces > parser->max_spaces && spaces <= MAX_SPACES)
		parser->max_spaces = spaces;
	parser->entry = make_database_intern(parser->arena, parser->database, line);
	parser->entry->is_target = is_target;
	defer_split(parser, &parser->entry->inputs, inputs);
	defer_split(parser, &parser->entry->order_only_inputs,
	            order_only_inputs ? order_only_inputs + strlen(" | ") : NULL);
}

static void read_attribute(struct parser *parser, char *text)
{
	struct make_entry *entry = parser->entry;
	char *origin = skip_prefix(text, "recipe to execute (from '");
	char *line = origin ? strstr(origin, "', line ") : NULL;

	entry->is_phony |= text_starts_with(text, "Phony target");
	entry->is_intermediate |= text_starts_with(text, "File is an intermediate");
	entry->has_recipe |= text_starts_with(text, "recipe to execute");
	defer_split(parser, &entry->also_makes, skip_prefix(text, "Also makes:"));
	if (line) {
		*line = '\0';
		entry->makefile = origin;
		entry->line = (uint32_t)strtoul(line + strlen("', line "), NULL, 10);
	}
}

static void read_entries(struct parser *parser, char *rest)
{
	bool is_target = true;

	for (char *line;
	     (line = strsep(&rest, "\n")) && !skip_prefix(line, "# files hash-table stats");) {
		if (skip_prefix(line, "#  ")) {
			if (parser->entry)
				read_attribute(parser, line + strlen("#  "));
		} else if (!strcmp(line, "# Not a target:")) {
			is_target = false;
		} else if (*line == '\t') {
			char first = line[strspn(line, "\t @+")];

			if (parser->entry) {
				parser->entry->ignores_errors |= first == '-';
				parser->entry->has_commands |= first && first != ':';
			}
		} else if (*line && *line != '#' && rest && skip_prefix(rest, "#  ")) {
			start_entry(parser, line, is_target);
			is_target = true;
		}
	}
}

static char *find_variable(const struct parser *parser, const char *variables, const char *name)
{
	static const char *const operators[] = {":=", "="};

	for (size_t i = 0; i < COUNT(operators); i++) {
		const char *prefix = arena_printf(parser->arena, "\n%s %s ", name, operators[i]);
		const char *value = strstr(variables, prefix);

		if (value) {
			value += strlen(prefix);
			return arena_copy(parser->arena, value, strcspn(value, "\n"));
		}
	}
	return NULL;
}

void make_database_parse(struct arena *arena, const char *text, size_t size,
                         struct make_database *database)
{
	struct parser parser = {arena, database};
	char *start = arena_copy(arena, text, size);

	/* make prints another database each time it restarts after remaking a makefile. */
	for (char *next; *start && (next = strstr(start + 1, "# Make data base, printed"));)
		start = next;

	char *entries = strstr(start, "\n# Files\n");

	*database = (struct make_database){0};
	if (!entries)
		return;
	*entries++ = '\0';

	char *goals = find_variable(&parser, start, "MAKECMDGOALS");

	database->directory = find_variable(&parser, start, "CURDIR");
	database->shell_flags = find_variable(&parser, start, ".SHELLFLAGS");
	defer_split(&parser, &database->makefiles, find_variable(&parser, start, "MAKEFILE_LIST"));
	defer_split(&parser, &database->goals,
	            goals && *goals ? goals : find_variable(&parser, start, ".DEFAULT_GOAL"));
	read_entries(&parser, entries);
	vector_each (list, &parser.deferred_lists)
		split_names(&parser, list);
}
