#include "step/outputs.h"

#include "base/file.h"
#include "base/filesystem_time.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "deps/content.h"

struct output *outputs_take_snapshot(struct arena *arena, const struct step_plan *plan)
{
	const struct manifest *last = &plan->last.manifest;
	struct output *snapshot = arena_array(arena, struct output, plan->outputs.count);
	struct map recorded_outputs = {0};

	vector_each (output, &last->outputs)
		map_put(arena, &recorded_outputs, output->path, output);
	for (size_t i = 0; i < plan->outputs.count; i++) {
		const struct output *recorded = map_get(&recorded_outputs, plan->outputs.items[i]);
		struct output *output = &snapshot[i];

		output->path = plan->outputs.items[i];
		output->stat = file_stat_get(output->path);
		if (!plan->options.restat)
			continue;
		if (recorded && file_stat_equal(&recorded->stat, &output->stat) &&
		    !filesystem_time_may_follow(recorded->stat.ctime_ns, last->verified_ns))
			output->digest = recorded->digest;
		else
			output->digest = content_hash(output->path, &output->stat);

		/* Keeping an invalidated mtime would hide an earlier change from later steps. */
		if (output->stat.mtime_ns != FILE_INVALIDATED_MTIME_NS)
			continue;
		if (recorded && recorded->digest == output->digest &&
		    recorded->stat.mtime_ns > FILE_INVALIDATED_MTIME_NS)
			output->stat.mtime_ns = recorded->stat.mtime_ns;
		else
			output->digest = 0;
	}
	return snapshot;
}

int64_t outputs_get_up_to_date_ns(const struct step_state *state)
{
	/* Following an input into the future would hide every edit until then. */
	const int64_t now_ns = clock_get_ns(CLOCK_REALTIME);
	int64_t result_ns = state->manifest.verified_ns - 1;

	vector_each (entry, &state->entries)
		if (entry->mtime_ns > result_ns && entry->mtime_ns <= now_ns)
			result_ns = entry->mtime_ns;
	return result_ns;
}

void output_set_mtime(struct output *output, int64_t mtime_ns)
{
	if (output->stat.mtime_ns == mtime_ns || output->is_hard_link_to_input)
		return;
	/* Only the owner may choose a time; anyone who may write can set the current one. */
	if (!file_set_mtime_ns(output->path, mtime_ns))
		utimensat(AT_FDCWD, output->path, NULL, AT_SYMLINK_NOFOLLOW);
	output->stat = file_stat_get(output->path);
}

void outputs_refresh(struct step_state *state)
{
	const int64_t mtime_ns = outputs_get_up_to_date_ns(state);

	vector_each (output, &state->manifest.outputs)
		output_set_mtime(output, mtime_ns);
}

/* The build tool follows a symlink, so a file that was written through one is an output too. */
static void declare_symlink_target(struct arena *arena, struct manifest *manifest,
                                   const char *symlink_path, int64_t mtime_ns)
{
	const char *target = path_resolve(arena, symlink_path);
	size_t kept_count = 0;

	vector_each (dependency, &manifest->dependencies) {
		struct output output = {
			.path = target, .stat = dependency->stat, .digest = dependency->digest};

		if (dependency->kind != DEPENDENCY_UNDECLARED_OUTPUT ||
		    strcmp(dependency->path, target) != 0) {
			manifest->dependencies.items[kept_count++] = *dependency;
			continue;
		}
		output_set_mtime(&output, mtime_ns);
		vector_push(arena, &manifest->outputs, output);
	}
	manifest->dependencies.count = kept_count;
}

static bool is_hard_link_to_input(const struct manifest *manifest, const struct file_stat *status)
{
	vector_each (dependency, &manifest->dependencies)
		if (dependency->kind == DEPENDENCY_CONTENT &&
		    file_stat_equal(&dependency->stat, status))
			return true;
	return false;
}

/* Whether the command gave `output` an mtime, as `cp -p` does, with which the build still works. */
static bool can_keep_own_mtime(const struct step_plan *plan, const struct step_state *state,
                               const struct output *old, const struct output *output)
{
	const struct output *recorded = manifest_find_output(&plan->last.manifest, output->path);
	const int64_t mtime_ns = output->stat.mtime_ns;

	if (!S_ISREG(output->stat.mode) || output->stat.ctime_ns == old->stat.ctime_ns ||
	    mtime_ns <= FILE_INVALIDATED_MTIME_NS ||
	    filesystem_time_may_follow(mtime_ns, state->started_ns))
		return false;
	/* Later steps would miss new content that is older than their outputs. */
	if ((plan->last.command || old->stat.mode) &&
	    !(recorded &&
	      (mtime_ns > plan->last.manifest.verified_ns ||
	       (recorded->digest == output->digest && recorded->stat.mtime_ns == mtime_ns))))
		return false;
	/* The step would stay dirty for a newer entry that cannot be left to the check. */
	vector_each (entry, &state->entries)
		if (entry->mtime_ns > mtime_ns &&
		    (!state->has_check || entry->kind == ENTRY_PREREQUISITE ||
		     path_below(entry->path, plan->path_style.build_tree)))
			return false;
	return true;
}

static void update_fixed_mtime(const struct output *output, struct step_state *state)
{
	const bool is_fixed = output->has_own_mtime || output->is_hard_link_to_input ||
	                      S_ISLNK(output->stat.mode);
	const int64_t mtime_ns = is_fixed ? file_stat_get_target(output->path).mtime_ns : 0;

	if (mtime_ns && (!state->fixed_mtime_ns || mtime_ns < state->fixed_mtime_ns))
		state->fixed_mtime_ns = mtime_ns;
}

const char *outputs_finalize(struct arena *arena, const struct step_plan *plan,
                             const struct output *snapshot, struct step_state *state)
{
	const int64_t mtime_ns = outputs_get_up_to_date_ns(state);
	const char *missing_name = NULL;

	for (size_t i = 0; i < plan->outputs.count; i++) {
		const struct output *old = &snapshot[i];
		struct output output = {.path = old->path, .stat = file_stat_get(old->path)};

		if (!output.stat.mode) {
			missing_name = missing_name ?: plan->options.outputs.items[i];
			continue;
		}
		output.digest = content_hash(output.path, &output.stat);
		output.is_hard_link_to_input =
			is_hard_link_to_input(&state->manifest, &output.stat);

		const bool is_unchanged = old->digest && old->digest == output.digest &&
		                          old->stat.mode == output.stat.mode;

		if (state->has_no_depfile) {
			vector_push(arena, &state->manifest.outputs, output);
			continue;
		}
		if (is_unchanged)
			log_debug("%s: keeping its mtime: the content is unchanged", output.path);
		if (S_ISLNK(output.stat.mode))
			declare_symlink_target(arena, &state->manifest, output.path, mtime_ns);
		output.has_own_mtime = can_keep_own_mtime(plan, state, old, &output);
		if (!output.has_own_mtime)
			output_set_mtime(&output, is_unchanged ? old->stat.mtime_ns : mtime_ns);
		update_fixed_mtime(&output, state);
		vector_push(arena, &state->manifest.outputs, output);
	}
	return missing_name;
}
