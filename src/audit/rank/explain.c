/* The text of a cause: what is wrong, why it matters, and what to change. */
#include "audit/rank/rank.h"

static const char *format_remedy(const struct audit *audit, const struct cause *cause)
{
	const struct finding *first = cause->findings.items[0];
	const struct fix_texts *fixes = &audit->build.system->fixes;
	const char *const by_kind[FINDING_KIND_COUNT] = {
		[MISSING_INPUT] = fixes->add_input,
		[UNORDERED_INPUT] = fixes->add_ordering,
		[OUTPUT_CONFLICT] = "give each step a file of its own",
		[FAILED_STEP] = "fix the step, and audit again",
		[NEVER_SETTLES] = fixes->write_outputs,
		[UNDECLARED_OUTPUT] = fixes->declare_output,
		[UNUSED_INPUT] = fixes->remove_input,
		[UNUSED_ORDERING] = fixes->remove_ordering,
	};

	if (cause->is_glob)
		return fixes->remove_glob;
	if (cause->kind == MISSING_INPUT && first->other)
		return "give the rule that starts the sub-make a phony prerequisite, so that it "
		       "always asks";
	if (cause->kind == MISSING_INPUT && audit_get_role(audit, first->step) == ROLE_COMPILE)
		return "compile with -MD, and have the build read the depfile";
	if (cause->kind == OUTPUT_CONFLICT && first->other == first->step)
		return "give it a custom target of its own, and have the others wait with "
		       "add_dependencies()";
	if (cause->kind == OUTPUT_CONFLICT && !first->other)
		return "group the targets with `&:`, so that make -j runs the recipe only once";
	return by_kind[cause->kind];
}

static const char *format_message(const struct audit *audit, const struct cause *cause)
{
	static const char *const plurals[FINDING_KIND_COUNT][2] = {
		[MISSING_INPUT] = {"read", " without depending on"},
		[UNORDERED_INPUT] = {"read", " without waiting for"},
		[OUTPUT_CONFLICT] = {"write"},
		[UNDECLARED_OUTPUT] = {"leave", " without declaring"},
		[UNUSED_INPUT] = {"depend on", " without using"},
		[UNUSED_ORDERING] = {"wait for", " without using"},
	};
	struct arena *arena = audit->arena;
	const char *const *words = plurals[cause->kind];
	bool is_one_step = cause->step_count == 1;
	const char *subject_steps = is_one_step ? step_get_name(cause->findings.items[0]->step)
	                                        : format_count(arena, cause->step_count, "step");

	if (cause->findings.count == 1)
		return finding_describe(arena, audit, cause->findings.items[0]);
	if (cause->kind == OUTPUT_CONFLICT && cause->file_count > 1)
		return arena_printf(arena, "%s are each written twice", cause->subject);
	if (!words[0])
		return arena_printf(arena, "%s %s", subject_steps,
		                    cause->kind == FAILED_STEP ? "failed"
		                                               : "run again in every build");

	size_t verb = strcspn(words[0], " ");
	const char *prefix = arena_printf(arena, "%s %.*s%s%s", subject_steps, (int)verb, words[0],
	                                  is_one_step ? "s" : "", words[0] + verb);

	if (cause->is_glob && cause->file_count > 1)
		return arena_printf(arena, "%s all of %s, and %zu of those inputs are never used",
		                    prefix, cause->subject, cause->findings.count);
	return arena_printf(arena, "%s %s%s%s", prefix, cause->subject, words[1] ? words[1] : "",
	                    !words[1]                ? ""
	                    : cause->file_count == 1 ? " it"
	                                             : " them");
}

static const char *format_consequence(const struct audit *audit, const struct cause *cause)
{
	struct arena *arena = audit->arena;
	const char *seconds = format_seconds(arena, cause->seconds);
	bool one_file = cause->file_count == 1;
	const char *edited = one_file ? cause->subject : "one of them";

	switch (cause->kind) {
	case MISSING_INPUT:
		return arena_printf(arena, "editing %s will leave %s stale", edited,
		                    cause->step_count == 1
		                            ? step_get_name(cause->findings.items[0]->step)
		                            : "outputs");
	case UNORDERED_INPUT:
		return arena_printf(
			arena, "a clean or parallel build may read %s before it is made", edited);
	case OUTPUT_CONFLICT:
		return "a parallel build may corrupt what is written twice, and the last writer "
		       "wins";
	case FAILED_STEP:
		return "what it reads and writes is unknown";
	case NEVER_SETTLES:
		return "the build is never up to date, and later steps may rerun too";
	case UNDECLARED_OUTPUT:
		return arena_printf(
			arena, "nothing remakes %s if it is deleted, and no step can wait for it",
			edited);
	case UNUSED_INPUT:
		return arena_printf(arena, "editing %s wastes %s %s of work (an estimate)", edited,
		                    one_file ? "about" : "up to", seconds);
	case UNUSED_ORDERING:
		break;
	}
	return arena_printf(arena, "a clean build holds %s back by up to %s (an estimate)",
	                    cause->step_count == 1 ? "it" : "them", seconds);
}

void cause_explain(const struct audit *audit, struct cause *cause)
{
	cause->message = format_message(audit, cause);
	cause->consequence = format_consequence(audit, cause);
	cause->remedy = format_remedy(audit, cause);
}
