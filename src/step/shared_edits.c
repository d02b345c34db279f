#include "step/shared_edits.h"

#include "base/map.h"
#include "base/path.h"

/* Returns whether the step of `earlier` had edited any of the same files. */
static bool apply_edits(struct arena *arena, struct step_state *earlier, const struct map *edits)
{
	struct map shared = {0};

	vector_each (dependency, &earlier->manifest.dependencies) {
		const struct dependency *edit =
			dependency->modified_by_command ? map_get(edits, dependency->path) : NULL;

		if (edit) {
			dependency->stat = edit->stat;
			dependency->digest = edit->digest;
			map_put(arena, &shared, dependency->path, dependency);
		}
	}
	vector_each (entry, &earlier->entries) {
		const struct dependency *dependency = map_get(&shared, entry->path);

		if (dependency)
			entry->mtime_ns = dependency->stat.mtime_ns;
	}
	return shared.count;
}

static void add_prerequisites(struct arena *arena, const struct step_state *state,
                              struct map *visited, strings *pending)
{
	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->kind == DEPENDENCY_DECLARED &&
		    map_add(arena, visited, dependency->path))
			vector_push(arena, pending, dependency->path);
}

bool shared_edits_propagate(const struct step_plan *plan, const struct step_state *state,
                            struct error *error)
{
	SCOPED_ARENA(scratch);
	struct map edits = {0}, visited = {0};
	strings pending = {0};

	vector_each (dependency, &state->manifest.dependencies)
		if (dependency->modified_by_command)
			map_put(&scratch, &edits, dependency->path, dependency);
	if (edits.count && plan->request->prerequisites.count)
		add_prerequisites(&scratch, state, &visited, &pending);
	while (pending.count) {
		const char *output = path_resolve_parent(&scratch, pending.items[--pending.count]);
		const char *path = state_get_path(&scratch, plan->state_directory, output);
		struct step_state earlier;

		if (state_load(&scratch, path, &earlier) &&
		    apply_edits(&scratch, &earlier, &edits) && !state_save(&earlier, path, error))
			return false;
		add_prerequisites(&scratch, &earlier, &visited, &pending);
	}
	return true;
}
