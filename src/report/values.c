#include "report/values.h"

#include "audit/baseline.h"
#include "base/atomic_file.h"

enum {
	MAX_LIST_ITEMS = 20
};

const char *const evidence_names[] = {
	[EVIDENCE_NONE] = "none", [EVIDENCE_DEPFILE] = "depfile", [EVIDENCE_TRACE] = "trace"};
const char *const state_names[] = {[FINDING_OPEN] = "open",
                                   [FINDING_KNOWN] = "known",
                                   [FINDING_ACCEPTED] = "accepted",
                                   [FINDING_NOTE] = "note"};

static int append_bytes(const char *bytes, size_t size, void *out)
{
	buffer_add(out, bytes, size);
	return 0;
}

void values_dump(json_t *document, size_t flags, struct buffer *out)
{
	if (json_dump_callback(document, append_bytes, out, flags | JSON_REAL_PRECISION(6)))
		arena_exhausted();
	json_decref(document);
}

bool values_save(json_t *document, size_t flags, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	struct buffer out = {.arena = &scratch};

	values_dump(document, flags, &out);
	buffer_add_char(&out, '\n');
	return atomic_file_write(path, out.data, out.length, error);
}

json_t *values_encode_name(const struct step *step)
{
	return text_to_json(step_get_name(step));
}

json_t *values_encode_strings(const strings *list)
{
	json_t *array = json_array();

	vector_each (text, list)
		json_array_append_new(array, text_to_json(*text));
	return array;
}

static json_t *encode_cause(const struct audit *audit, const struct cause *cause)
{
	const struct finding_kind_info *kind = &finding_kinds[cause->kind];
	const struct location *at = &cause->location;
	json_t *location = at->path ? json_pack("{s:o, s:i}", "file",
	                                        text_to_json(audit_format_path(audit, at->path)),
	                                        "line", (int)at->line)
	                            : NULL;

	return json_pack("{s:s, s:s, s:o, s:o, s:o, s:s, s:o?, s:I, s:I, s:I, s:I, s:f, s:f}",
	                 "kind", kind->name, "level", kind->level, "subject",
	                 text_to_json(cause->subject), "message", text_to_json(cause->message),
	                 "consequence", text_to_json(cause->consequence), "remedy", cause->remedy,
	                 "location", location, "findings", (json_int_t)cause->findings.count,
	                 "open", (json_int_t)cause->open, "steps", (json_int_t)cause->step_count,
	                 "files", (json_int_t)cause->file_count, "seconds", cause->seconds, "score",
	                 cause->score);
}

json_t *values_encode_causes(const struct audit *audit)
{
	json_t *array = json_array();

	vector_each (cause, &audit->causes)
		json_array_append_new(array, encode_cause(audit, *cause));
	return array;
}

static json_t *encode_steps(const steps *list, size_t limit,
                            json_t *(*encode_step)(const struct step *))
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count && i < limit; i++)
		json_array_append_new(array, encode_step(list->items[i]));
	return array;
}

static json_t *encode_path(const struct critical_path *path,
                           json_t *(*encode_step)(const struct step *))
{
	return json_pack("{s:f, s:o}", "seconds", path->seconds, "steps",
	                 encode_steps(&path->steps, SIZE_MAX, encode_step));
}

json_t *values_encode_timing(const struct audit *audit, json_t *(*encode_step)(const struct step *))
{
	const struct timing *timing = &audit->timing;
	json_t *reader_groups = json_array(), *huge_sources = json_array();

	for (size_t i = 0; i < timing->reader_groups.count && i < MAX_LIST_ITEMS; i++) {
		const struct reader_group *group = timing->reader_groups.items[i];

		json_array_append_new(reader_groups,
		                      json_pack("{s:o, s:I, s:I, s:f}", "steps",
		                                encode_steps(&group->steps, SIZE_MAX, encode_step),
		                                "files", (json_int_t)group->files, "bytes",
		                                (json_int_t)group->bytes, "seconds",
		                                group->seconds));
	}
	for (size_t i = 0; i < timing->huge_sources.count && i < MAX_LIST_ITEMS; i++) {
		const struct huge_source *source = &timing->huge_sources.items[i];

		json_array_append_new(
			huge_sources,
			json_pack("{s:o, s:I, s:o, s:f}", "file",
		                  text_to_json(audit_format_path(audit, source->file->path)),
		                  "bytes", (json_int_t)source->file->size, "step",
		                  encode_step(source->step), "seconds",
		                  audit_get_step(audit, source->step)->seconds));
	}
	return json_pack("{s:f, s:i, s:f, s:o, s:o, s:o, s:o, s:o}", "work_seconds", timing->work,
	                 "jobs", (int)timing->lanes, "build_seconds", timing->makespan,
	                 "critical_path", encode_path(&timing->declared, encode_step),
	                 "true_critical_path", encode_path(&timing->needed, encode_step), "slowest",
	                 encode_steps(&timing->slowest, MAX_LIST_ITEMS, encode_step), "same_inputs",
	                 reader_groups, "huge_sources", huge_sources);
}

json_t *values_encode_baseline(const struct audit *audit)
{
	static const char *const measures[] = {
		[SLOWER] = "seconds", [MORE_MEMORY] = "peak_kib", [LARGER_OUTPUT] = "output_bytes"};

	if (!audit->comparison)
		return json_null();

	json_t *fixed = json_array(), *regressions = json_array();

	vector_each (old, &audit->comparison->fixed)
		json_array_append_new(fixed,
		                      json_pack("{s:o, s:o, s:o}", "kind", text_to_json(old->kind),
		                                "output", text_to_json(old->output), "path",
		                                text_to_json(old->path)));
	vector_each (each, &audit->comparison->regressions)
		json_array_append_new(regressions,
		                      json_pack("{s:o, s:s, s:f, s:f}", "output",
		                                values_encode_name(each->step), "measure",
		                                measures[each->measure], "before", each->before,
		                                "after", each->after));
	return json_pack("{s:o, s:o}", "fixed", fixed, "regressions", regressions);
}
