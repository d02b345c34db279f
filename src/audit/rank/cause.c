/*
 * A finding is grouped by its glob, if it has one. Otherwise it is grouped by its file or by its
 * line in the build files, whichever gives the larger group.
 */
#include "audit/rank/rank.h"

#include "base/path.h"

struct choice {
	struct finding *finding;
	struct glob glob;
	struct cause *by_file, *by_line; /* `open` counts the candidates at first */
};

static struct cause *count_candidate(struct audit *audit, struct map *causes_by_key,
                                     const char *key)
{
	struct cause *cause = map_get(causes_by_key, key);

	if (!cause)
		map_put(audit->arena, causes_by_key, key,
		        cause = arena_new(audit->arena, struct cause));
	cause->open++;
	return cause;
}

static const char *format_glob(struct audit *audit, const struct glob *glob)
{
	const char *directory = audit_format_path(audit, glob->directory);
	const char *pattern =
		arena_printf(audit->arena, "%s*%s", glob->recursive ? "**/" : "", glob->suffix);

	return strcmp(directory, ".") ? path_join(audit->arena, directory, pattern) : pattern;
}

/* Known findings get causes of their own, so that a new one is not lost among them. */
static void find_candidates(struct audit *audit, struct map *causes_by_key, struct choice *choice)
{
	struct arena *arena = audit->arena;
	const struct finding *finding = choice->finding;
	int class = (int)finding->kind + FINDING_KIND_COUNT * (int)finding->state;
	const char *subject = choice->glob.directory ? format_glob(audit, &choice->glob)
	                                             : finding_get_subject(audit, finding);
	struct location line = locate_step(audit, finding->step);

	choice->by_file =
		count_candidate(audit, causes_by_key, arena_printf(arena, "%d %s", class, subject));
	choice->by_file->subject = subject;
	if (line.path && !choice->glob.directory && finding->kind != UNUSED_ORDERING &&
	    finding->kind != FAILED_STEP)
		choice->by_line = count_candidate(
			audit, causes_by_key,
			arena_printf(arena, "%d:%u:%s", class, line.line, line.path));
}

static void add_to_cause(struct audit *audit, const struct choice *choice)
{
	struct finding *finding = choice->finding;
	struct cause *cause = choice->by_line && choice->by_line->open > choice->by_file->open
	                              ? choice->by_line
	                              : choice->by_file;

	if (!cause->findings.count) {
		cause->kind = finding->kind;
		cause->is_glob = choice->glob.directory;
		cause->location = cause->is_glob ? locate_glob(audit, finding->step, &choice->glob)
		                                 : locate_finding(audit, finding);
		vector_push(audit->arena, &audit->causes, cause);
	}
	finding->cause = cause;
	vector_push(audit->arena, &cause->findings, finding);
}

static int compare_cost(const void *a, const void *b)
{
	const struct finding *left = *(struct finding *const *)a,
			     *right = *(struct finding *const *)b;

	if (left->seconds != right->seconds)
		return left->seconds < right->seconds ? 1 : -1;
	if (left->step != right->step)
		return left->step->id > right->step->id ? 1 : -1;
	return strcmp(left->file->path, right->file->path);
}

/* Unused orderings overlap in time, so only the longest counts; other kinds add up per file. */
static void summarize_cause(struct audit *audit, struct cause *cause, double *by_file)
{
	uint32_t counted = audit_new_mark(audit);

	cause->open = 0;
	vector_sort(&cause->findings, compare_cost);
	vector_each (item, &cause->findings) {
		const struct finding *finding = *item;
		struct file_analysis *file = audit_get_file(audit, finding->file);
		struct step_analysis *step = audit_get_step(audit, finding->step);
		double *seconds = &by_file[finding->file->id];
		bool is_first = file->mark != counted;
		double added = is_first || cause->kind != UNUSED_ORDERING ? finding->seconds : 0;

		*seconds = (is_first ? 0 : *seconds) + added;
		if (*seconds > cause->seconds)
			cause->seconds = *seconds;
		cause->score += added * (1 + file->commit_count);
		cause->open += finding->state == FINDING_OPEN;
		cause->file_count += is_first;
		cause->step_count += step->mark != counted;
		file->mark = step->mark = counted;
	}
	if (cause->file_count == 1)
		cause->subject = finding_get_subject(audit, cause->findings.items[0]);
	else if (!cause->subject)
		cause->subject = format_count(audit->arena, cause->file_count, "file");
	cause_explain(audit, cause);
}

static int compare_score(const void *a, const void *b)
{
	const struct cause *left = *(struct cause *const *)a, *right = *(struct cause *const *)b;

	if (!left->open != !right->open)
		return left->open ? -1 : 1;
	if (left->score != right->score)
		return left->score < right->score ? 1 : -1;
	return strcmp(left->message, right->message);
}

void cause_group_findings(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	double *by_file = arena_array(&scratch, double, audit->graph->files.count);
	VECTOR(struct choice) choices = {0};
	struct choice last = {0};
	struct map causes_by_key = {0};

	vector_each (finding, &audit->findings) {
		bool continues = last.finding && last.finding->step == (*finding)->step;

		if ((*finding)->state != FINDING_OPEN && (*finding)->state != FINDING_KNOWN)
			continue;
		last = (struct choice){*finding, continues ? last.glob : (struct glob){0}};
		if ((*finding)->kind == UNUSED_INPUT)
			globs_find(audit, (*finding)->step, (*finding)->file, &last.glob);
		else
			last.glob = (struct glob){0};
		find_candidates(audit, &causes_by_key, &last);
		vector_push(&scratch, &choices, last);
	}
	vector_each (choice, &choices)
		add_to_cause(audit, choice);
	vector_each (cause, &audit->causes)
		summarize_cause(audit, *cause, by_file);
	vector_sort(&audit->causes, compare_score);
	for (size_t i = 0; i < audit->causes.count; i++)
		audit->causes.items[i]->rank = (uint32_t)i;
}
