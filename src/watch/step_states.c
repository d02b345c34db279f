#include "watch/step_states.h"

#include "base/path.h"
#include "base/text.h"
#include "graph/shell.h"

struct finder {
	struct arena *arena, scratch;
	struct map visited, outputs;
	int64_t since_ns;
	struct step_states states;
};

static bool is_needed(const struct finder *finder, const struct step_state *state)
{
	vector_each (output, &state->manifest.filter.outputs)
		if (map_get(&finder->outputs, *output))
			return true;
	/* CMake's Makefiles have no rule for the configure step. */
	return state->started_ns >= finder->since_ns || state->is_configure;
}

static void load_state(struct finder *finder, const char *path)
{
	struct step_state *state = arena_new(finder->arena, struct step_state);
	struct step_states *states = &finder->states;

	if (!state_load(finder->arena, path, state) || !is_needed(finder, state))
		return;
	vector_push(finder->arena, &states->list, state);
	vector_each (output, &state->manifest.filter.outputs)
		map_put(finder->arena, &states->by_output, *output, state);
	vector_each (output, &state->manifest.outputs)
		map_put(finder->arena, &states->by_output, output->path, state);
	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)
			map_put(finder->arena, &states->by_output, dependency->path, state);
}

static void search_ancestors(struct finder *finder, const char *directory)
{
	struct arena *scratch = &finder->scratch;

	for (; map_add(scratch, &finder->visited, directory);
	     directory = path_get_directory(scratch, directory)) {
		const strings paths = state_list_files(
			scratch, path_join(scratch, directory, STATE_DIRECTORY_NAME));

		vector_each (path, &paths)
			load_state(finder, *path);
	}
}

/* A rule keeps its state where it runs, or where --build-dir says. */
static void search_command_directories(struct finder *finder, const char *directory,
                                       const char *line)
{
	struct arena *scratch = &finder->scratch;
	shell_commands commands = {0};

	shell_split(scratch, line, &commands);
	vector_each (command, &commands) {
		const strings *words = &command->words;

		for (size_t i = 1; i < words->count; i++) {
			const char *word = words->items[i], *last = words->items[i - 1];
			bool moves = text_is_one_of(last, "cd chdir pushd");

			if (text_starts_with(word, "--build-dir="))
				word = strchr(word, '=') + 1;
			else if (!moves && strcmp(last, "--build-dir") != 0)
				continue;
			word = path_resolve(scratch, path_join(scratch, directory, word));
			search_ancestors(finder, word);
			if (moves)
				directory = word;
		}
	}
}

struct step_states step_states_find(struct arena *arena, const struct plan *plan, int64_t since_ns)
{
	struct finder finder = {arena, .since_ns = since_ns};

	vector_each (step, &plan->needed)
		vector_each (output, &(*step)->outputs)
			map_add(&finder.scratch, &finder.outputs, (*output)->file->path);
	search_ancestors(&finder, plan->directory);
	vector_each (item, &plan->needed) {
		const struct step *step = *item;

		if (step_is_alias(step))
			continue;
		search_ancestors(&finder, step->directory);
		search_ancestors(&finder, path_get_directory(&finder.scratch,
		                                             step_get_output(step)->file->path));
		vector_each (line, &step->lines)
			if (strstr(*line, "truedep"))
				search_command_directories(&finder, step->directory, *line);
	}
	arena_free(&finder.scratch);
	return finder.states;
}

bool step_states_cover(const struct step_states *states, const struct step *step)
{
	vector_each (output, &step->outputs) {
		const struct step_state *state = map_get(&states->by_output, (*output)->file->path);

		if (state)
			return !state->has_no_depfile;
	}
	/* The CMake package gives the depfile to a rule of its own. */
	return step->depfile && map_get(&states->by_output, step->depfile);
}
