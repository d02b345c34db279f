#include "base/text.h"

#include "base/buffer.h"
#include "base/path.h"

#include <ctype.h>

static bool is_control(unsigned char c)
{
	return c < ' ' || c == 0x7f;
}

static bool is_not_plain_ascii(unsigned char c)
{
	return c >= 0x80 || c == '\\';
}

static inline const char *escape_bytes(struct arena *arena, const char *text,
                                       bool (*needs_escape)(unsigned char))
{
	struct buffer escaped = {.arena = arena};
	const char *unescaped = text;

	for (const char *c = text; *c; c++) {
		if (!needs_escape((unsigned char)*c))
			continue;
		buffer_printf(&escaped, "%.*s\\x%02x", (int)(c - unescaped), unescaped,
		              (unsigned char)*c);
		unescaped = c + 1;
	}
	if (unescaped == text)
		return text;
	buffer_add_text(&escaped, unescaped);
	return escaped.data;
}

const char *text_escape_controls(struct arena *arena, const char *text)
{
	return escape_bytes(arena, text, is_control);
}

const char *text_quote_for_shell(struct arena *arena, const char *text)
{
	struct buffer word = {.arena = arena};
	const char *c = text;

	while (*c && (isalnum((unsigned char)*c) || strchr("_-+./,:@%", *c)))
		c++;
	if (!*c && c > text)
		return text;
	buffer_add_char(&word, '\'');
	for (c = text; *c; c++) {
		if (*c == '\'')
			buffer_add_text(&word, "'\\''");
		else
			buffer_add_char(&word, *c);
	}
	buffer_add_char(&word, '\'');
	return word.data;
}

json_t *text_to_json(const char *text)
{
	SCOPED_ARENA(scratch);
	json_t *string = json_string(text);

	return string ?: json_string(escape_bytes(&scratch, text, is_not_plain_ascii));
}

bool text_is_one_of(const char *text, const char *list)
{
	size_t length = strlen(text);

	for (const char *match = list; length && (match = strstr(match, text)); match++)
		if ((match == list || match[-1] == ' ') && (!match[length] || match[length] == ' '))
			return !strchr(text, ' ');
	return false;
}

static bool is_path_char(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_-+./", c)) || (unsigned char)c >= 0x80;
}

bool text_names_path(const char *command, const char *path)
{
	const char *name = path_get_name(path);
	size_t length = strlen(name);

	for (const char *match = command; length && (match = strstr(match, name)); match++) {
		const char *word = match, *suffix = name;

		while (word > command && suffix > path && word[-1] == suffix[-1])
			word--, suffix--;

		/* The common suffix must start the word, or follow `./` or `../`. */
		bool is_word_start = word == command || !is_path_char(word[-1]) || suffix == path;

		if (!is_path_char(match[length]) &&
		    (is_word_start ? suffix == path || suffix[-1] == '/' || *suffix == '/'
		                   : *word == '/' && word[-1] == '.'))
			return true;
	}
	return false;
}
