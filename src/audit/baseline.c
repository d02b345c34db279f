#include "audit/baseline.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define NOT_A_REPORT "%s is not a report from `truedep audit --json`: "

enum {
	MAX_BASELINE_BYTES = 1 << 30,
	KEY_STYLE_COUNT = 3,
};

/* A step has regressed if a measure has doubled, and has grown by at least this much. */
static const double min_growth[] = {
	[SLOWER] = 0.25, [MORE_MEMORY] = 32 << 10, [LARGER_OUTPUT] = 64 << 10};

static const char *get_absolute_path(struct arena *arena, const json_t *report, const char *name)
{
	const char *path = json_string_value(json_object_get(report, name));

	return path && *path == '/' ? path_normalize(arena, path) : NULL;
}

static bool read_lists(struct arena *arena, const char *name, const json_t *report,
                       struct baseline *baseline, struct error *error)
{
	const json_t *list = json_object_get(report, "findings");
	json_t *item;
	size_t i;

	if (!json_is_array(list))
		return error_set(error, NOT_A_REPORT "it has no list of findings", name);
	json_array_foreach (list, i, item) {
		const char *kind, *output, *path;

		if (json_unpack(item, "{s:s, s:s, s:s}", "kind", &kind, "output", &output, "path",
		                &path))
			return error_set(error,
			                 NOT_A_REPORT "finding %zu lacks its kind, output or path",
			                 name, i + 1);
		vector_push(arena, &baseline->findings,
		            (struct baseline_finding){arena_strdup(arena, kind),
		                                      arena_strdup(arena, output),
		                                      arena_strdup(arena, path)});
	}
	json_array_foreach (json_object_get(report, "steps"), i, item) {
		const char *output = json_string_value(json_object_get(item, "output"));
		bool estimated = json_is_true(json_object_get(item, "estimated"));

		if (!output)
			return error_set(error, NOT_A_REPORT "step %zu lacks its output", name,
			                 i + 1);
		vector_push(
			arena, &baseline->steps,
			(struct baseline_step){
				arena_strdup(arena, output),
				estimated ? 0 : json_number_value(json_object_get(item, "seconds")),
				json_number_value(json_object_get(item, "peak_kib")),
				json_number_value(json_object_get(item, "output_bytes")),
			});
	}
	return true;
}

bool baseline_parse(struct arena *arena, const char *name, const char *text, size_t size,
                    struct baseline *baseline, struct error *error)
{
	size_t bom_size = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
	json_error_t parse_error;
	json_auto_t *report = json_loadb(text + bom_size, size - bom_size, 0, &parse_error);
	const json_t *version = json_object_get(report, "version");

	if (!report)
		return error_set(error,
		                 "%s:%d: the baseline is damaged, or not JSON in UTF-8: %s; make a "
		                 "new one with --json",
		                 name, parse_error.line, parse_error.text);
	if (!json_is_number(version))
		return error_set(error, NOT_A_REPORT "it has no version", name);
	if (json_number_value(version) != REPORT_VERSION)
		return error_set(error,
		                 "%s is a report of version %g, and this truedep reads version %d",
		                 name, json_number_value(version), REPORT_VERSION);
	*baseline = (struct baseline){
		.roots.build = get_absolute_path(arena, report, "build_directory"),
		.roots.source = get_absolute_path(arena, report, "source_root"),
	};
	return read_lists(arena, name, report, baseline, error);
}

bool baseline_read(struct arena *arena, const char *path, struct baseline *baseline,
                   struct error *error)
{
	SCOPED_ARENA(scratch);
	size_t size;
	const char *text = file_read(&scratch, path, MAX_BASELINE_BYTES, &size);

	return text ? baseline_parse(arena, path, text, size, baseline, error)
	            : error_system(error, "cannot read the baseline %s", path);
}

/*
 * Returns a key for matching `name` across checkouts. `key_style` 0 is relative to the source root,
 * 1 is relative to the build directory, and 2 is absolute.
 */
static const char *make_path_key(struct arena *arena, struct roots roots, const char *name,
                                 int key_style)
{
	const char *path = path_normalize(arena, path_join(arena, roots.build, name));
	const char *in_build = path_below(path, roots.build),
		   *in_source = path_below(path, roots.source);

	if (key_style == 0 && in_source && (!in_build || path_below(roots.source, roots.build)))
		return arena_printf(arena, "source:%s", in_source);
	return key_style < 2
	               ? arena_printf(arena, "build:%s", path_relative(arena, path, roots.build))
	               : path;
}

/* Returns `name` as the JSON report has it, which differs if it is not UTF-8. */
static const char *escape_as_json(struct arena *arena, const char *name)
{
	json_auto_t *string = text_to_json(name);

	return arena_strdup(arena, json_string_value(string));
}

static const char *make_finding_key(struct arena *arena, struct roots roots,
                                    const struct baseline_finding *finding, int key_style)
{
	return arena_printf(arena, "%s\n%s\n%s", finding->kind,
	                    make_path_key(arena, roots, finding->output, key_style),
	                    make_path_key(arena, roots, finding->path, key_style));
}

static void match_findings(struct arena *arena, struct audit *audit, struct baseline *baseline,
                           struct roots old_roots, struct roots new_roots)
{
	for (int key_style = 0; key_style < KEY_STYLE_COUNT; key_style++) {
		struct map old = {0};

		vector_each (finding, &baseline->findings)
			if (!finding->is_matched)
				map_put(arena, &old,
				        make_finding_key(arena, old_roots, finding, key_style),
				        finding);
		for (size_t i = 0; i < audit->findings.count && old.count; i++) {
			struct finding *finding = audit->findings.items[i];
			struct baseline_finding current = {
				finding_kinds[finding->kind].name,
				escape_as_json(arena, step_get_name(finding->step)),
				escape_as_json(arena,
			                       finding->name ? finding->name : finding->file->path),
			};
			struct baseline_finding *match = map_get(
				&old, make_finding_key(arena, new_roots, &current, key_style));

			if (match)
				match->is_matched = true;
			if (match && finding->state == FINDING_OPEN)
				finding->state = FINDING_KNOWN;
		}
	}
}

static void compare_step(struct audit *audit, const struct baseline_step *old,
                         const struct step *step)
{
	const struct step_analysis *info = audit_get_step(audit, step);
	const struct regression measures[] = {
		{step, SLOWER, old->seconds,
	         info->evidence == EVIDENCE_TRACE ? info->seconds : step->logged_seconds},
		{step, MORE_MEMORY, old->peak_kib, (double)info->peak_kib},
		{step, LARGER_OUTPUT, old->output_bytes, (double)step_get_output_size(step)},
	};

	for (const struct regression *each = measures; each < measures + COUNT(measures); each++)
		if (each->before > 0 && each->after >= 2 * each->before &&
		    each->after - each->before >= min_growth[each->measure])
			vector_push(audit->arena, &audit->comparison->regressions, *each);
}

static bool was_audited(const struct audit *audit, const struct step *step, const char *kind)
{
	const struct step_analysis *info = audit_get_step(audit, step);

	return info->evidence || (info->in_scope && !audit->build_failure && !info->failure &&
	                          text_is_one_of(kind, "failed-step never-settles"));
}

void baseline_compare(struct audit *audit, struct baseline *baseline)
{
	SCOPED_ARENA(scratch);
	struct roots new_roots = {escape_as_json(&scratch, audit->directory),
	                          escape_as_json(&scratch, audit->source_root)};
	struct roots old_roots = {baseline->roots.build ?: new_roots.build,
	                          baseline->roots.source ?: new_roots.source};
	struct map by_output = {0};

	audit->comparison = arena_new(audit->arena, struct comparison);
	match_findings(&scratch, audit, baseline, old_roots, new_roots);
	vector_each (step, &audit->graph->steps)
		if (!step_is_alias(*step))
			map_put(&scratch, &by_output,
			        make_path_key(&scratch, new_roots,
			                      escape_as_json(&scratch, step_get_name(*step)), 1),
			        *step);
	vector_each (old, &baseline->steps) {
		const struct step *step =
			map_get(&by_output, make_path_key(&scratch, old_roots, old->output, 1));

		if (step && audit_includes(audit, step))
			compare_step(audit, old, step);
	}

	/* A removed step's findings are fixed, but make loads only the targets' steps. */
	vector_each (old, &baseline->findings) {
		const struct step *step =
			map_get(&by_output, make_path_key(&scratch, old_roots, old->output, 1));

		if (old->is_matched ||
		    (step ? !was_audited(audit, step, old->kind)
		          : audit->build.is_make && audit->options.targets.count))
			continue;
		old->path = strchr(make_path_key(audit->arena, old_roots, old->path, 0), ':') + 1;
		vector_push(audit->arena, &audit->comparison->fixed, *old);
	}
}
