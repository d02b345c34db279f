#include "audit/baseline.h"
#include "report/report.h"
#include "report/values.h"

struct writer {
	struct audit *audit;
	struct arena *arena;
	json_t *paths; /* by the files' ids, so that each is converted once */
};

static json_t *encode_path(const struct writer *writer, const struct file *file)
{
	if (json_is_null(json_array_get(writer->paths, file->id)))
		json_array_set_new(writer->paths, file->id, text_to_json(file->path));
	return json_incref(json_array_get(writer->paths, file->id));
}

static json_t *describe_step(const struct writer *writer, const struct step *step)
{
	const struct step_analysis *info = audit_get_step(writer->audit, step);
	json_t *used = json_array();

	vector_each (file, &info->read)
		json_array_append_new(used, encode_path(writer, *file));
	vector_each (file, &info->probed)
		json_array_append_new(used, encode_path(writer, *file));
	return json_pack("{s:o, s:s, s:s, s:f, s:b, s:o?, s:I, s:o}", "output",
	                 values_encode_name(step), "role", role_names[info->role], "evidence",
	                 evidence_names[info->evidence], "seconds", info->seconds, "estimated",
	                 info->is_estimated, "peak_kib",
	                 info->peak_kib ? json_integer(info->peak_kib) : NULL, "output_bytes",
	                 (json_int_t)step_get_output_size(step), "used", used);
}

static json_t *describe_finding(const struct writer *writer, const struct finding *finding)
{
	return json_pack("{s:s, s:o, s:o, s:s, s:o, s:f, s:o*, s:o*}", "kind",
	                 finding_kinds[finding->kind].name, "output",
	                 values_encode_name(finding->step), "path",
	                 finding->name ? text_to_json(finding->name)
	                               : encode_path(writer, finding->file),
	                 "state", state_names[finding->state], "message",
	                 text_to_json(finding_describe(writer->arena, writer->audit, finding)),
	                 "seconds", finding->seconds, "cause",
	                 finding->cause ? json_integer(finding->cause->rank) : NULL, "reason",
	                 finding->reason ? text_to_json(finding->reason) : NULL);
}

static json_t *describe_inputs(const struct writer *writer)
{
	json_t *inputs = json_array();

	vector_each (file, &writer->audit->costly) {
		const struct file_analysis *info = audit_get_file(writer->audit, *file);

		json_array_append_new(
			inputs,
			json_pack("{s:o, s:I, s:f, s:o?}", "path", encode_path(writer, *file),
		                  "wasted_steps", (json_int_t)info->wasted_steps, "wasted_seconds",
		                  info->wasted_seconds, "changes",
		                  writer->audit->has_history ? json_integer(info->commit_count)
		                                             : NULL));
	}
	return inputs;
}

bool report_write_json(struct audit *audit, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	json_auto_t *paths = json_array();
	struct writer writer = {audit, &scratch, paths};
	json_t *reported = json_array(), *accepted = json_array(), *notes = json_array(),
	       *all_steps = json_array();

	for (size_t i = 0; i < audit->graph->files.count; i++)
		json_array_append_new(paths, json_null());
	vector_each (step, &audit->graph->steps)
		if (audit_includes(audit, *step))
			json_array_append_new(all_steps, describe_step(&writer, *step));
	vector_each (cause, &audit->causes)
		vector_each (finding, &(*cause)->findings)
			json_array_append_new(reported, describe_finding(&writer, *finding));
	vector_each (finding, &audit->findings)
		if (!(*finding)->cause)
			json_array_append_new((*finding)->state == FINDING_NOTE ? notes : accepted,
			                      describe_finding(&writer, *finding));
	return values_save(json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
	                             "version", REPORT_VERSION, "build_directory",
	                             text_to_json(audit->directory), "source_root",
	                             text_to_json(audit->source_root), "causes",
	                             values_encode_causes(audit), "findings", reported, "accepted",
	                             accepted, "notes", notes, "not_covered",
	                             values_encode_strings(&audit->coverage_warnings),
	                             "over_broad_inputs", describe_inputs(&writer), "timing",
	                             values_encode_timing(audit, values_encode_name), "baseline",
	                             values_encode_baseline(audit), "steps", all_steps),
	                   JSON_INDENT(1), path, error);
}
