/* The model of a full build in Chrome's trace format, for Perfetto. */
#include "report/report.h"
#include "report/values.h"

static json_int_t to_microseconds(double seconds)
{
	return (json_int_t)(seconds * 1e6);
}

static json_t *encode_name(const char *event, uint32_t lane, const char *name)
{
	return json_pack("{s:s, s:s, s:i, s:i, s:i, s:{s:s}}", "name", event, "ph", "M", "ts", 0,
	                 "pid", 1, "tid", (int)lane + 1, "args", "name", name);
}

static json_t *encode_step(const struct step *step, const struct step_analysis *info)
{
	json_int_t start = to_microseconds(info->start);

	return json_pack("{s:o, s:s+, s:s, s:I, s:I, s:i, s:i, s:{s:b, s:b, s:o*}}", "name",
	                 values_encode_name(step), "cat", role_names[info->role],
	                 info->is_critical ? ",critical-path" : "", "ph", "X", "ts", start, "dur",
	                 to_microseconds(info->start + info->seconds) - start, "pid", 1, "tid",
	                 (int)info->lane + 1, "args", "critical_path", info->is_critical,
	                 "estimated", info->is_estimated, "peak_kib",
	                 info->peak_kib ? json_integer(info->peak_kib) : NULL);
}

bool report_write_timeline(struct audit *audit, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	json_t *events = json_array();

	json_array_append_new(events, encode_name("process_name", 0, "A full build (estimated)"));
	for (uint32_t lane = 0; lane < audit->timing.lanes; lane++)
		json_array_append_new(events,
		                      encode_name("thread_name", lane,
		                                  arena_printf(&scratch, "job %u", lane + 1)));
	vector_each (step, &audit->graph->steps)
		if (audit_includes(audit, *step))
			json_array_append_new(events,
			                      encode_step(*step, audit_get_step(audit, *step)));
	return values_save(json_pack("{s:o, s:s}", "traceEvents", events, "displayTimeUnit", "ms"),
	                   JSON_COMPACT, path, error);
}
