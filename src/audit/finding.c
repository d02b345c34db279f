#include "audit/model.h"

const struct finding_kind_info finding_kinds[FINDING_KIND_COUNT] = {
	[MISSING_INPUT] = {"missing-input", "error",
                           "Used, but not depended on: an edit leaves the output stale"},
	[UNORDERED_INPUT] = {"unordered-input", "error",
                             "Made by another step, which is not waited for: a race"},
	[OUTPUT_CONFLICT] = {"output-conflict", "error", "Two steps write one file"},
	[FAILED_STEP] = {"failed-step", "error", "The step failed, so it was not audited"},
	[NEVER_SETTLES] = {"never-settles", "warning",
                           "Runs again in a build where nothing changed"},
	[UNDECLARED_OUTPUT] = {"undeclared-output", "warning",
                               "Leaves a file that it does not declare"},
	[UNUSED_INPUT] = {"unused-input", "warning",
                          "Declared, never used: an edit rebuilds for nothing"},
	[UNUSED_ORDERING] = {"unused-ordering", "warning",
                             "Waits for a generator whose outputs it never uses"},
};

const char *finding_get_subject(const struct audit *audit, const struct finding *finding)
{
	return finding->name ? finding->name : audit_format_path(audit, finding->file->path);
}

static const char *format_predicate(struct arena *arena, const struct audit *audit,
                                    const struct finding *finding)
{
	const char *subject = finding_get_subject(audit, finding);
	const char *other = finding->other ? step_get_name(finding->other) : NULL;
	const char *verb = finding->state == FINDING_NOTE ? "probes" : "reads";

	switch (finding->kind) {
	case MISSING_INPUT:
		return other ? arena_printf(arena,
		                            "%s %s, but its sub-make runs only when %s is stale",
		                            verb, subject, other)
		             : arena_printf(arena, "%s %s but does not depend on it", verb,
		                            subject);
	case UNORDERED_INPUT:
		return arena_printf(arena, "%s %s but does not wait for the step that makes it",
		                    verb, subject);
	case OUTPUT_CONFLICT:
		if (finding->other == finding->step)
			return "is made by two targets that do not wait for each other";
		return other ? arena_printf(arena, "writes %s, and so does the step for %s",
		                            subject, other)
		             : arena_printf(arena,
		                            "and %s are both written by a recipe that runs once "
		                            "for each",
		                            subject);
	case FAILED_STEP:
		return arena_printf(arena, "failed: %s", finding->detail);
	case NEVER_SETTLES:
		return arena_printf(arena, "runs again in every build: %s", finding->detail);
	case UNDECLARED_OUTPUT:
		return arena_printf(arena, "leaves %s, which it does not declare", subject);
	case UNUSED_INPUT:
		return arena_printf(arena, "depends on %s but %s", subject,
		                    finding->detail ? finding->detail : "never uses it");
	case UNUSED_ORDERING:
		break;
	}
	return arena_printf(arena, "waits for %s but uses nothing that it makes", subject);
}

const char *finding_describe(struct arena *arena, const struct audit *audit,
                             const struct finding *finding)
{
	return arena_printf(arena, "%s %s", step_get_name(finding->step),
	                    format_predicate(arena, audit, finding));
}

const char *format_seconds(struct arena *arena, double seconds)
{
	if (seconds < 0.9995)
		return arena_printf(arena, "%.0f ms", seconds * 1000);
	if (seconds < 120)
		return arena_printf(arena, "%.1f s", seconds);
	return arena_printf(arena, "%.0f min", seconds / 60);
}

const char *format_count(struct arena *arena, size_t count, const char *noun)
{
	return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}
