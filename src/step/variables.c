#include "step/variables.h"

#include "base/file.h"

#include <ctype.h>

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* `text` is followed by a NUL. */
static bool has_word(const char *text, size_t size, const char *word)
{
	const size_t length = strlen(word);

	for (const char *match = text;
	     (match = memmem(match, size - (size_t)(match - text), word, length)); match++)
		if ((match == text || !is_word_character(match[-1])) &&
		    !is_word_character(match[length]))
			return true;
	return false;
}

static const strings *find_names_in_file(struct variable_search *search, const char *path)
{
	SCOPED_ARENA(scratch);
	strings *names = map_get(&search->names_by_path, path);
	size_t size;

	if (names)
		return names;
	names = arena_new(search->arena, strings);
	map_put(search->arena, &search->names_by_path, arena_strdup(search->arena, path), names);

	const char *text = file_read(&scratch, path, INT32_MAX, &size);

	vector_each (name, &search->names)
		/* Many files mention PATH, and the lookups that it causes are traced. */
		if (text && strcmp(*name, "PATH") != 0 && has_word(text, size, *name))
			vector_push(search->arena, names, *name);
	return names;
}

const char *variables_find_dependency(struct variable_search *search,
                                      const struct step_state *state, const strings *candidates)
{
	vector_each (name, candidates)
		if (environment_get_role(&state->policy, *name) == VARIABLE_TRACKED ||
		    has_word(state->command, strlen(state->command), *name))
			return *name;
	vector_each (input, &state->manifest.dependencies) {
		/* System files have no digest. The settings name variables that the command does
		 * not use. */
		if (!candidates->count || input->kind != DEPENDENCY_CONTENT || !input->digest ||
		    !input->program)
			continue;

		const strings *names = find_names_in_file(search, input->path);

		vector_each (name, names)
			if (strings_contain(candidates, *name))
				return *name;
	}
	return NULL;
}

void variables_mark_origins(struct arena *arena, const struct step_caller *caller, variables *list)
{
	const strings inherited = caller->read_tool_environment(arena);
	const char *make_flags = environment_get(caller->environment, "MAKEFLAGS") ?: "";

	vector_each (variable, list) {
		const char *value = environment_get(caller->environment, variable->name);

		variable->is_from_build_file =
			!strings_contain(&inherited,
		                         arena_printf(arena, "%s=%s", variable->name, value)) &&
			!strstr(make_flags, arena_printf(arena, " %s=", variable->name));
	}
}
