#include "depfile/reader.h"

#include "base/file.h"

enum {
	MAX_DEPFILE_SIZE = 1 << 30
};

struct reader {
	const char *pos, *end;
	char *output; /* unescaped words, which never exceed the input's size */
};

static char peek_char(const struct reader *reader, size_t offset)
{
	return offset < (size_t)(reader->end - reader->pos) ? reader->pos[offset] : '\0';
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n' || !c;
}

/*
 * Unescapes a run of backslashes; 2N+1 before a space yield N and the space. Returns false at a
 * line continuation, which ends the word.
 */
static bool read_backslashes(struct reader *reader)
{
	size_t count = 1;

	while (peek_char(reader, count) == '\\')
		count++;

	char next = peek_char(reader, count);
	bool escapes_space = next == ' ' && count % 2;
	bool escapes_symbol =
		next == '#' || (next == ':' && !is_blank(peek_char(reader, count + 1)));
	size_t newline_length = next == '\n'                                           ? 1
	                        : next == '\r' && peek_char(reader, count + 1) == '\n' ? 2
	                                                                               : 0;
	size_t literal_count =
		escapes_space ? count / 2 : count - (escapes_symbol || newline_length);

	memset(reader->output, '\\', literal_count);
	reader->output += literal_count;
	reader->pos += count + newline_length;
	if (escapes_space || escapes_symbol)
		*reader->output++ = *reader->pos++;
	return !newline_length;
}

/* Returns the length of the next word, which is 0 at a separator. */
static size_t read_word(struct reader *reader)
{
	const char *start = reader->output;

	for (char c; !is_blank(c = peek_char(reader, 0));) {
		if (c == '\\') {
			if (!read_backslashes(reader))
				break;
		} else {
			reader->pos += c == '$' && peek_char(reader, 1) == '$' ? 2 : 1;
			*reader->output++ = c;
		}
	}
	return (size_t)(reader->output - start);
}

/* Reads one logical line. Returns whether it has a colon. */
static bool read_rule(struct arena *arena, struct reader *reader, struct depfile_rule *rule)
{
	bool past_colon = false;

	while (reader->pos < reader->end && *reader->pos != '\n') {
		if (is_blank(*reader->pos)) {
			reader->pos++;
			continue;
		}

		char *word = reader->output;
		size_t length = read_word(reader);
		strings *list = past_colon ? &rule->inputs : &rule->targets;

		if (length && word[length - 1] == ':') {
			past_colon = true;
			word[--length] = '\0';
		}
		if (length) {
			reader->output++;
			vector_push(arena, list, word);
		} else {
			reader->output = word;
		}
	}
	return past_colon;
}

bool depfile_parse(struct arena *arena, const char *text, size_t size, depfile_rules *rules)
{
	struct reader reader = {text, text + size, arena_alloc(arena, size + 1)};
	bool has_words = false, has_rule = false;

	while (reader.pos < reader.end) {
		struct depfile_rule rule = {0};

		if (*reader.pos == '#') {
			const char *end =
				memchr(reader.pos, '\n', (size_t)(reader.end - reader.pos));

			reader.pos = end ?: reader.end;
		} else if (read_rule(arena, &reader, &rule) && rule.targets.count) {
			vector_push(arena, rules, rule);
			has_rule = true;
		}
		has_words |= rule.targets.count > 0;
		reader.pos += reader.pos < reader.end;
	}
	return has_rule || !has_words;
}

bool depfile_read(struct arena *arena, const char *path, depfile_rules *rules)
{
	size_t size;
	const char *text = file_read(arena, path, MAX_DEPFILE_SIZE, &size);

	return text && depfile_parse(arena, text, size, rules);
}
