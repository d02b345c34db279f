#include "step/declared.h"

#include "base/path.h"

#include <inttypes.h>

struct declarer {
	const struct step_plan *plan;
	struct manifest_builder *builder;
	struct step_state *state;
	struct arena *scratch;
	struct map read_digests; /* by make_key(), since a declared path may go through symlinks */
};

static const char *make_key(struct arena *arena, const struct file_stat *status)
{
	return arena_printf(arena, "%" PRIx64 " %" PRIx64 " %" PRIx64, status->inode,
	                    status->ctime_ns, status->size);
}

static bool may_be_stamp(const struct declarer *declarer, const struct dependency *declared)
{
	const struct step_plan *plan = declarer->plan;
	const char *path = path_resolve_parent(declarer->scratch, declared->path);

	/* Where `truedep build` works among the sources, only a state shows that a file is
	 * generated. */
	const bool is_among_sources = declarer->state->has_no_depfile && !plan->build_directory;

	return !declared->stat.size ||
	       (!is_among_sources &&
	        path_below(path, plan->request->state_root ?: plan->path_style.build_tree)) ||
	       !access(state_get_path(declarer->scratch, plan->state_directory, path), F_OK);
}

static struct dependency *add_input(struct declarer *declarer, enum entry_kind kind,
                                    const char *path, const char *name)
{
	struct dependency *declared =
		manifest_builder_add_path(declarer->builder, DEPENDENCY_DECLARED, path);
	const uint64_t *read_digest =
		map_get(&declarer->read_digests, make_key(declarer->scratch, &declared->stat));

	declared->digest = read_digest ? *read_digest : 0;
	/* An outer trace would take the hashing for a use by the command. */
	if (!read_digest && S_ISREG(declared->stat.mode) &&
	    !declarer->plan->request->caller.is_traced && !may_be_stamp(declarer, declared))
		manifest_builder_hash_declared(declarer->builder, declared);
	if (declared->stat.mode)
		vector_push(declarer->builder->arena, &declarer->state->entries,
		            (struct depfile_entry){.kind = kind,
		                                   .mtime_ns = declared->stat.mtime_ns,
		                                   .path = path,
		                                   .name = name});
	return declared;
}

static void add_depfile_input(struct declarer *declarer, const char *path, const char *name)
{
	const struct dependency *declared = add_input(declarer, ENTRY_FILE, path, name);

	if (declared->changed_during_run && !declarer->state->dirty_reason)
		declarer->state->dirty_reason =
			dependency_describe_change_during_run(declarer->builder->arena, declared);
}

void declared_add_inputs(const struct step_plan *plan, struct manifest_builder *builder,
                         struct step_state *state)
{
	SCOPED_ARENA(scratch);
	const struct step_request *request = plan->request;
	const strings reported =
		request->read_reported_inputs
			? request->read_reported_inputs(builder->arena, request->context)
			: (strings){0};
	struct declarer declarer = {
		.plan = plan, .builder = builder, .state = state, .scratch = &scratch};

	if (!plan->options.inputs.count && !request->prerequisites.count && !reported.count)
		return;
	vector_each (input, &state->manifest.dependencies)
		if (input->kind == DEPENDENCY_CONTENT)
			map_put(&scratch, &declarer.read_digests, make_key(&scratch, &input->stat),
			        arena_copy(&scratch, &input->digest, sizeof input->digest));
	vector_each (input, &plan->options.inputs)
		add_depfile_input(&declarer, plan_resolve_path(builder->arena, plan, *input),
		                  *input);
	vector_each (path, &reported) {
		const struct file_stat status = file_stat_get_target(*path);

		if (!map_get(&declarer.read_digests, make_key(&scratch, &status)) &&
		    !path_filter_excludes(&plan->filter, path_resolve_parent(&scratch, *path)))
			add_depfile_input(&declarer, *path, *path);
	}
	/* A command may modify its prerequisites. One that is no file keeps the step from being
	 * skipped. */
	vector_each (path, &request->prerequisites) {
		struct dependency *declared =
			add_input(&declarer, ENTRY_PREREQUISITE, *path, *path);

		declared->changed_during_run = false;
		state->manifest.dependencies.count -= !declared->stat.mode;
	}
}
