#include "graph/shell.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

#define SEPARATORS " \t\n;&|()<>"

enum {
	MAX_ARGUMENT_SIZE = 120 << 10 /* the kernel takes 128 KiB */
};

struct parser {
	struct arena *arena;
	const char *pos;
	char *output; /* unquoted words */
	shell_commands *commands;
	struct shell_command command;
	enum {
		IN_COMMAND,
		IN_FOR_HEADER,  /* for NAME in WORD... */
		IN_CASE_HEADER, /* case WORD in */
		IN_PATTERN,     /* PATTERN) */
	} state;
};

/* Skips a `$(...)`, `${...}` or backquoted substitution, if one starts at `pos`. */
static const char *skip_substitution(const char *pos)
{
	if (*pos == '`') {
		const char *end = strchrnul(pos + 1, '`');

		return end + (*end != '\0');
	}
	if (*pos != '$' || (pos[1] != '(' && pos[1] != '{'))
		return pos;

	char open = pos[1], close = open == '(' ? ')' : '}';
	size_t depth = 0;

	for (pos++; *pos; pos++) {
		depth += *pos == open;
		if (*pos == close && !--depth)
			return pos + 1;
	}
	return pos;
}

static const char *read_word(struct parser *parser)
{
	const char *word = parser->output, *pos = parser->pos;

	for (char quote = 0; *pos && (quote || !strchr(SEPARATORS, *pos));) {
		const char *end = quote == '\'' ? pos : skip_substitution(pos);

		if (end > pos) {
			parser->output = mempcpy(parser->output, pos, (size_t)(end - pos));
			pos = end;
		} else if (quote ? *pos == quote : *pos == '\'' || *pos == '"') {
			quote = quote ? 0 : *pos;
			pos++;
		} else if (*pos == '\\' && quote != '\'' && pos[1]) {
			if (pos[1] != '\n')
				*parser->output++ = pos[1];
			pos += 2;
		} else {
			*parser->output++ = *pos++;
		}
	}
	parser->output++;
	parser->pos = pos;
	return word;
}

static void extend_command(struct parser *parser, const char *start)
{
	if (!parser->command.start)
		parser->command.start = start;
	parser->command.end = parser->pos;
}

static void end_command(struct parser *parser)
{
	if (parser->command.start)
		vector_push(parser->arena, parser->commands, parser->command);
	parser->command = (struct shell_command){0};
	if (parser->state == IN_FOR_HEADER)
		parser->state = IN_COMMAND;
}

static void read_redirection(struct parser *parser)
{
	const char *start = parser->pos;

	parser->pos += isdigit((unsigned char)*start) != 0;

	bool is_output = *parser->pos == '>';

	parser->pos += strspn(parser->pos, "<>");

	bool duplicates_fd = *parser->pos == '&';

	parser->pos += strspn(parser->pos, "&| \t");

	const char *target = read_word(parser);

	parser->command.writes_file |=
		is_output && !duplicates_fd && !text_starts_with(target, "/dev/");
	extend_command(parser, start);
}

static bool is_assignment(const char *word)
{
	const char *c = word;

	while (isalnum((unsigned char)*c) || *c == '_')
		c++;
	return c > word && *c == '=';
}

static void add_word(struct parser *parser)
{
	static const char prefixes[] =
		"if then else elif fi do done while until esac ! { } env exec time nice";
	const char *start = parser->pos, *word = read_word(parser);
	struct shell_command *command = &parser->command;
	bool is_first_word = !command->words.count;

	if (parser->state != IN_COMMAND) {
		if (parser->state == IN_CASE_HEADER && !strcmp(word, "in"))
			parser->state = IN_PATTERN;
		else if (parser->state == IN_PATTERN && !strcmp(word, "esac"))
			parser->state = IN_COMMAND;
	} else if (is_first_word && text_is_one_of(word, "for case")) {
		parser->state = *word == 'f' ? IN_FOR_HEADER : IN_CASE_HEADER;
	} else if (!is_first_word || (!text_is_one_of(word, prefixes) && !is_assignment(word))) {
		vector_push(parser->arena, &command->words, word);
		vector_push(parser->arena, &command->raw_words,
		            arena_copy(parser->arena, start, (size_t)(parser->pos - start)));
		extend_command(parser, start);
	}
}

void shell_split(struct arena *arena, const char *line, shell_commands *commands)
{
	struct parser parser = {.arena = arena,
	                        .pos = line,
	                        .commands = commands,
	                        .output = arena_alloc(arena, 2 * strlen(line) + 1)};

	for (const char *pos; *(pos = parser.pos);) {
		if (*pos == ' ' || *pos == '\t' || (*pos == '\\' && pos[1] == '\n')) {
			parser.pos += 1 + (*pos == '\\');
		} else if (*pos == '#') {
			parser.pos = strchrnul(pos, '\n');
		} else if (*pos == '<' || *pos == '>' ||
		           (isdigit((unsigned char)*pos) && pos[1] == '>')) {
			read_redirection(&parser);
		} else if (strchr(SEPARATORS, *pos)) {
			end_command(&parser);
			if (*pos == ';' && pos[1] == ';')
				parser.state = IN_PATTERN;
			else if (*pos == ')' && parser.state == IN_PATTERN)
				parser.state = IN_COMMAND;
			parser.pos++;
		} else {
			add_word(&parser);
		}
	}
	end_command(&parser);
}

shell_commands shell_split_lines(struct arena *arena, const strings *lines)
{
	shell_commands commands = {0};

	vector_each (line, lines)
		shell_split(arena, *line, &commands);
	return commands;
}

const char *shell_program(const struct shell_command *command)
{
	return command->words.count ? path_get_name(command->words.items[0]) : "";
}

bool shell_is_idle(const struct shell_command *command)
{
	static const char read_only_programs[] =
		": [ [[ test true false cd pushd popd pwd echo printf set unset export "
		"shift exit break continue read local basename dirname expr grep ls";

	return !command->writes_file &&
	       (!command->words.count ||
	        text_is_one_of(shell_program(command), read_only_programs));
}

bool shell_only_prints(const struct shell_command *command)
{
	return !command->writes_file &&
	       text_is_one_of(shell_program(command), "echo printf true :");
}

bool shell_is_make(const struct shell_command *command)
{
	return text_is_one_of(shell_program(command), "make gmake gnumake");
}

/* Implements shell_intercept_make(), or shell_remove_make() if `hook_command` is NULL. */
static const char *rewrite_line(struct arena *arena, const char *line, const char *hook_command)
{
	bool has_make = false;
	struct buffer result = {.arena = arena};
	shell_commands commands = {0};

	shell_split(arena, line, &commands);
	vector_each (command, &commands) {
		bool is_make = shell_is_make(command);

		has_make |= is_make;
		if (!is_make && (!hook_command || shell_is_idle(command)))
			continue;
		buffer_add(&result, line, (size_t)(command->start - line));
		line = command->end;
		if (!is_make || !hook_command) {
			/* Unlike `:`, `true` is also a program, so `env` and `exec` can run it. */
			buffer_add_text(&result, command->words.count ? "true" : "");
			continue;
		}
		buffer_add_text(&result, hook_command);
		vector_each (word, &command->raw_words)
			buffer_printf(&result, " %s", *word);
	}
	buffer_add_text(&result, line);
	return has_make ? result.data : NULL;
}

const char *shell_intercept_make(struct arena *arena, const char *line, const char *hook_command)
{
	return strstr(line, "make") ? rewrite_line(arena, line, hook_command) : NULL;
}

const char *shell_remove_make(struct arena *arena, const char *line)
{
	return rewrite_line(arena, line, NULL) ?: line;
}

bool shell_line_is_read_only(const char *line)
{
	SCOPED_ARENA(scratch);
	shell_commands commands = {0};

	shell_split(&scratch, line, &commands);
	vector_each (command, &commands)
		if (!shell_is_idle(command))
			return false;
	return true;
}

const char *shell_normalize_recipe(struct arena *arena, const strings *lines)
{
	struct buffer recipe = {.arena = arena};
	shell_commands commands = shell_split_lines(arena, lines);

	vector_each (command, &commands)
		if (!shell_only_prints(command))
			buffer_printf(&recipe, "%.*s\n", (int)(command->end - command->start),
			              command->start);
	return buffer_text(&recipe);
}

strings shell_split_plain_command(struct arena *arena, const char *line)
{
	static const char builtins[] =
		". : alias break case cd command continue echo eval exec exit export for getopts "
		"hash if printf pwd read readonly return set shift test times trap type ulimit "
		"umask unalias unset until wait while";
	char *rest = arena_strdup(arena, line);
	strings words = {0};

	if (strpbrk(line, "\t\n!\"#$&'()*;<>?[\\]^`{|}~"))
		return words;
	for (const char *word; (word = strsep(&rest, " "));)
		if (*word)
			vector_push(arena, &words, word);
	if (words.count &&
	    (strchr(words.items[0], '=') || text_is_one_of(words.items[0], builtins)))
		words.count = 0;
	return words;
}

const char *shell_join_words(struct arena *arena, const strings *words)
{
	struct buffer line = {.arena = arena};

	vector_each (word, words)
		buffer_printf(&line, "%s%s", line.length ? " " : "",
		              text_quote_for_shell(arena, *word));
	return buffer_text(&line);
}

strings shell_make_argv(struct arena *arena, const char *shell, const char *text)
{
	strings words = {0};
	size_t length = strlen(text);

	vector_push(arena, &words, shell);
	vector_push(arena, &words, "-c");
	if (length > MAX_ARGUMENT_SIZE) {
		vector_push(arena, &words, "eval \"set --; $(printf %s \"$@\")\"");
		vector_push(arena, &words, shell);
	}
	for (; length > MAX_ARGUMENT_SIZE; text += MAX_ARGUMENT_SIZE, length -= MAX_ARGUMENT_SIZE)
		vector_push(arena, &words, arena_copy(arena, text, MAX_ARGUMENT_SIZE));
	vector_push(arena, &words, text);
	vector_push(arena, &words, NULL);
	words.count--;
	return words;
}
