#include "watch/gather.h"

#include "base/path.h"
#include "base/text.h"

static bool is_generated(const struct search *search, const char *path)
{
	const struct file *file = map_get(&search->plan->graph->file_paths, path);

	return (file && (file->producer || file->is_byproduct)) ||
	       map_get(&search->states->by_output, path);
}

static void add_state(struct search *search, struct step_state *state)
{
	vector_each (dependency, &state->manifest.dependencies) {
		const bool contains_build = dependency->kind == DEPENDENCY_DIRECTORY &&
		                            path_below(search->plan->directory, dependency->path);

		if (dependency->kind != DEPENDENCY_UNDECLARED_OUTPUT && !contains_build &&
		    !is_generated(search, dependency->path))
			inputs_add_dependency(search->inputs, state, dependency);
	}
}

/* A rule such as `config.mk: ; cp default.mk $@` makes a file once, for the user to edit. */
static bool is_made_once(const struct search *search, const struct step *producer)
{
	return search->plan->build.is_make && !producer->inputs.count &&
	       !producer->discovered.count && !step_states_cover(search->states, producer);
}

static void add_node(struct search *search, const struct node *node, unsigned roles)
{
	const struct step *producer = node->producer;
	const struct file *file = node->file;

	/* In ninja, a phony step with no inputs stands for a source that may be missing. */
	if (producer && producer->is_phony &&
	    (search->plan->build.is_make || producer->inputs.count))
		return;
	if (file->producer && is_made_once(search, file->producer))
		roles |= ROLE_BUILT;
	else if (is_generated(search, file->path) ||
	         (search->plan->build.is_make && file->is_makefile))
		return;
	if (producer)
		roles &= ~ROLE_REQUIRED;

	const struct input *input = inputs_add(search->inputs, file->path, roles);

	if (input->target)
		input = input->target;
	if (S_ISDIR(input->stat.mode))
		search_entries(search, input->path);
}

/* A wrapped step's depfile is derived from its state, and also names directories. */
static bool is_covered_by_state(struct search *search, struct file *file)
{
	const struct input *input = map_get(&search->inputs->paths, file->path);

	return (input && input->references) || strstr(file->path, "/" STATE_DIRECTORY_NAME) ||
	       !S_ISREG(graph_stat_file(search->plan->graph, file)->mode) || file->target;
}

static void add_steps(struct search *search)
{
	SCOPED_ARENA(scratch);
	uint8_t *given = arena_array(&scratch, uint8_t, search->plan->graph->files.count);

	vector_each (item, &search->plan->needed) {
		const struct step *step = *item;
		bool is_wrapped = step_states_cover(search->states, step);

		vector_each (node, &step->inputs)
			add_node(search, *node, ROLE_CONTENTS | ROLE_REQUIRED);
		/* Most headers are named by many steps. */
		vector_each (node, &step->discovered) {
			uint8_t *mark = &given[(*node)->file->id];

			if (*mark || (is_wrapped && is_covered_by_state(search, (*node)->file)))
				continue;
			*mark = true;
			add_node(search, *node, ROLE_CONTENTS);
		}
	}
}

/* The graph's paths are resolved, so the links on the way to them are inputs of their own. */
static void add_directory_links(struct search *search)
{
	const struct map *directories = &search->plan->graph->directories;
	SCOPED_ARENA(scratch);

	for (size_t i = 0; i < directories->capacity; i++) {
		const char *spelled = directories->entries[i].key;

		if (spelled && strcmp(spelled, directories->entries[i].value) != 0 &&
		    path_read_link(&scratch, spelled))
			inputs_add(search->inputs, path_resolve_parent(&scratch, spelled), 0)
				->roles |= ROLE_CONTENTS;
	}
}

static bool is_written_by_the_build(const struct plan *plan, const struct input *input)
{
	const char *inside = path_below(input->path, plan->directory);

	if (!inside || plan->build.is_dedicated)
		return inside;
	return plan->build.system == &cmake_system &&
	       (strstr(inside, "CMakeFiles/") ||
	        text_is_one_of(path_get_name(inside),
	                       "CMakeCache.txt Makefile cmake_install.cmake"));
}

void gather_inputs(struct search *search, bool failed)
{
	const struct plan *plan = search->plan;

	vector_each (state, &search->states->list)
		add_state(search, *state);
	vector_each (file, &plan->build_files)
		inputs_add(search->inputs, (*file)->path,
		           ROLE_CONTENTS | ROLE_BUILD_FILE | ((*file)->producer ? ROLE_BUILT : 0));
	add_steps(search);
	add_directory_links(search);
	if (plan->build.is_make && !plan->build.system->is_generator)
		search_make_candidates(search);
	if (failed)
		search_after_failure(search);
	vector_each (input, &search->inputs->list)
		if (is_written_by_the_build(plan, *input))
			(*input)->roles |= ROLE_BUILT;
}
