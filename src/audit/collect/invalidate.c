/* Backdates outputs that a rollback may have left wrong, so that the next build redoes them. */
#include "audit/collect/collect.h"

#include "audit/project.h"
#include "base/file.h"
#include "base/file_stat.h"
#include "base/log.h"
#include "base/path.h"
#include "deps/classify.h"
#include "graph/ninja/ninja.h"

/* A reader must be older than an output that was invalidated too. */
static const int64_t READER_MTIME_NS = FILE_INVALIDATED_MTIME_NS / 2;

struct invalidator {
	struct arena *arena;
	struct audit *audit;
	const struct journal *journal;
	strings output_names;
};

static const steps *get_readers(struct audit *audit, struct file *file)
{
	if (!audit->has_all_readers) {
		uint32_t mark = audit_new_mark(audit);

		audit_mark_files(audit, &audit->graph->files, mark);
		audit_find_triggered_steps(audit, mark);
		audit->has_all_readers = true;
	}
	return &audit_get_file(audit, file)->triggered;
}

static void invalidate_step(struct invalidator *invalidator, const struct step *step,
                            int64_t mtime_ns)
{
	if (step->is_phony || step_is_alias(step) || step->regenerates)
		return;
	log_debug("audit: invalidating %s: a concurrent build or a kill may have corrupted its %s",
	          step_get_name(step), mtime_ns == READER_MTIME_NS ? "input" : "output");
	vector_each (output, &step->outputs)
		if (file_backdate((*output)->file->path, mtime_ns))
			vector_push(invalidator->arena, &invalidator->output_names,
			            (*output)->name);
}

/* Whether some other build has run `step` since `time_ns`. */
static bool was_rebuilt_since(const struct invalidator *invalidator, const struct step *step,
                              int64_t time_ns)
{
	const char *path = step_get_file(step)->path;
	const struct file_stat status = file_stat_get(path);

	return status.mtime_ns > time_ns && status.mtime_ns <= status.ctime_ns &&
	       !undo_is_active(invalidator->journal, path);
}

static void invalidate_for_result(struct invalidator *invalidator, const struct undo_result *result)
{
	struct audit *audit = invalidator->audit;
	struct file *file = map_get(&audit->graph->file_paths, result->path);
	const struct file *first_output = map_get(&audit->graph->file_paths, result->first_output);

	/* That build may have read a version of the file that no longer exists. */
	if (file)
		vector_each (reader, get_readers(audit, file))
			if (was_rebuilt_since(invalidator, *reader, result->changed_from_ns))
				invalidate_step(invalidator, *reader, READER_MTIME_NS);
	if (result->is_intact || !first_output || !first_output->producer)
		return;

	/* The file may mix two writers' bytes; an old mtime would hide that from its readers. */
	invalidate_step(invalidator, first_output->producer, FILE_INVALIDATED_MTIME_NS);
	vector_each (output, &first_output->producer->outputs)
		vector_each (reader, get_readers(audit, (*output)->file))
			if (*reader != first_output->producer)
				invalidate_step(invalidator, *reader, READER_MTIME_NS);
}

static void invalidate_after_rollback(void *context, const struct journal *journal,
                                      const undo_results *results)
{
	SCOPED_ARENA(scratch);
	struct audit *audit = context;
	struct invalidator invalidator = {.arena = &scratch, .audit = audit, .journal = journal};

	vector_each (result, results)
		invalidate_for_result(&invalidator, result);
	if (!audit->build.is_make)
		ninja_restat_outputs(audit->graph, audit->build.tool, &invalidator.output_names);
}

struct undo_options invalidate_get_undo_options(struct audit *audit)
{
	struct undo_options options = {
		.state_directory = path_join(audit->arena, audit->directory, STATE_DIRECTORY_NAME),
		.disposable_directory =
			project_has_dedicated_build_directory(audit) ? audit->directory : NULL,
		.on_rollback = invalidate_after_rollback,
		.context = audit,
	};

	/* The user asked only for a build, so nothing may remain of a rerun, wherever it wrote. */
	if (audit->learned_tree) {
		options.disposable_directory = "/";
		vector_push(audit->arena, &options.roots, "/");
	}
	vector_push(audit->arena, &options.roots, audit->directory);
	vector_push(audit->arena, &options.roots, audit->source_root);
	return options;
}
