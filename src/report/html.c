/* One self-contained page: page.html, with its style, its scripts and the audit's data. */
#include "audit/project.h"
#include "base/atomic_file.h"
#include "report/report.h"
#include "report/values.h"

#define EMBED(name, file) \
	extern const char name[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection")

EMBED(page_html, "src/report/page.html");
EMBED(page_css, "src/report/page.css");
EMBED(page_elements_js, "src/report/page_elements.js");
EMBED(page_data_js, "src/report/page_data.js");
EMBED(page_js, "src/report/page.js");

/* Files and steps are indexes, which keeps the page small. page_data.js has the types. */
struct writer {
	struct audit *audit;
	struct arena *arena;
	json_t *names, *write_if_changed;
	json_t **indexes; /* by the files' ids */
};

static json_t *get_file_index(const struct writer *writer, struct file *file)
{
	json_t **index = &writer->indexes[file->id];

	if (*index)
		return json_incref(*index);
	*index = json_integer((json_int_t)json_array_size(writer->names));
	json_array_append_new(writer->names,
	                      text_to_json(audit_format_path(writer->audit, file->path)));
	if (audit_get_file(writer->audit, file)->write_if_changed)
		json_array_append(writer->write_if_changed, *index);
	return *index;
}

static json_t *add_files(const struct writer *writer, json_t *array, const files *list)
{
	vector_each (file, list)
		json_array_append_new(array, get_file_index(writer, *file));
	return array;
}

static json_t *encode_nodes(const struct writer *writer, const nodes *list)
{
	json_t *array = json_array();
	uint32_t listed = audit_new_mark(writer->audit);

	vector_each (node, list) {
		struct file *file = (*node)->file->target ? (*node)->file->target : (*node)->file;

		if (audit_mark_file(writer->audit, file, listed) &&
		    project_owns(writer->audit, file) && (file->mode || !node_get_alias(*node)))
			json_array_append_new(array, get_file_index(writer, file));
	}
	return array;
}

static json_t *get_step_index(const struct step *step)
{
	return json_integer(step->id);
}

static json_t *describe_step(const struct writer *writer, const struct step *step)
{
	const struct step_analysis *info = audit_get_step(writer->audit, step);
	json_t *aliases = json_array();

	vector_each (node, &step->inputs)
		if (node_get_alias(*node))
			json_array_append_new(aliases, get_step_index(node_get_alias(*node)));

	/* Reads that come from a depfile equal `discovered`, and are omitted. */
	json_t *read = info->evidence == EVIDENCE_DEPFILE && step->discovered.count
	                       ? NULL
	                       : add_files(writer, add_files(writer, json_array(), &info->read),
	                                   &info->probed);
	json_t *outputs = step_is_alias(step) ? json_array() : encode_nodes(writer, &step->outputs);

	return json_pack("{s:o, s:s, s:s, s:f, s:b, s:I, s:f, s:i, s:o, s:o, s:o, s:o?, s:o, s:o}",
	                 "name", values_encode_name(step), "role", role_names[info->role],
	                 "evidence", evidence_names[info->evidence], "seconds", info->seconds,
	                 "estimated", info->is_estimated, "peak", (json_int_t)info->peak_kib,
	                 "start", info->start, "lane",
	                 audit_includes(writer->audit, step) ? (int)info->lane : -1, "declared",
	                 encode_nodes(writer, &step->inputs), "discovered",
	                 encode_nodes(writer, &step->discovered), "aliases", aliases, "read", read,
	                 "unused_inputs", add_files(writer, json_array(), &info->unused_inputs),
	                 "outputs", add_files(writer, outputs, &info->undeclared_outputs));
}

static json_t *describe_finding(const struct writer *writer, const struct finding *finding)
{
	const char *detail = finding->reason ? finding->reason : finding->detail;

	return json_pack("[s, s, i, o, f, i, o]", finding_kinds[finding->kind].name,
	                 state_names[finding->state], (int)finding->step->id,
	                 finding->name ? text_to_json(finding->name)
	                               : get_file_index(writer, finding->file),
	                 finding->seconds, finding->cause ? (int)finding->cause->rank : -1,
	                 text_to_json(detail ? detail : ""));
}

/* The value of a `NAME=value` argument may be a secret. */
static json_t *describe_targets(struct arena *arena, const struct audit *audit)
{
	json_t *targets = json_array();

	vector_each (word, &audit->options.targets) {
		size_t name_length = strcspn(*word, "=");

		json_array_append_new(targets,
		                      text_to_json((*word)[name_length]
		                                           ? arena_printf(arena, "%.*s=...",
		                                                          (int)name_length, *word)
		                                           : *word));
	}
	return targets;
}

static json_t *describe_audit(struct arena *arena, struct audit *audit)
{
	struct writer writer = {audit, arena, json_array(), json_array(),
	                        arena_array(arena, json_t *, audit->graph->files.count)};
	json_t *all_steps = json_array(), *all_findings = json_array(), *costly = json_array();

	/* Steps outside the audit that have been built are still rerun by an edit. */
	vector_each (step, &audit->graph->steps)
		json_array_append_new(all_steps, audit_get_step(audit, *step)->in_scope ||
		                                                 (*step)->logged_seconds >= 0
		                                         ? describe_step(&writer, *step)
		                                         : json_null());
	vector_each (finding, &audit->findings)
		json_array_append_new(all_findings, describe_finding(&writer, *finding));
	vector_each (file, &audit->costly) {
		const struct file_analysis *info = audit_get_file(audit, *file);

		json_array_append_new(
			costly, json_pack("[o, I, f, i]", get_file_index(&writer, *file),
		                          (json_int_t)info->wasted_steps, info->wasted_seconds,
		                          audit->has_history ? (int)info->commit_count : -1));
	}
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "directory",
	                 text_to_json(audit->directory), "targets", describe_targets(arena, audit),
	                 "files", writer.names, "write_if_changed", writer.write_if_changed,
	                 "steps", all_steps, "findings", all_findings, "causes",
	                 values_encode_causes(audit), "costly", costly, "not_covered",
	                 values_encode_strings(&audit->coverage_warnings), "timing",
	                 values_encode_timing(audit, get_step_index), "baseline",
	                 values_encode_baseline(audit));
}

/* Within a script element only `<` has a meaning, and in JSON it can only be in a string. */
static void add_data(struct buffer *page, struct audit *audit)
{
	SCOPED_ARENA(scratch);
	struct buffer data = {.arena = &scratch};

	values_dump(describe_audit(&scratch, audit), JSON_COMPACT, &data);
	for (const char *rest = data.data, *end; *rest; rest = end + (*end != '\0')) {
		end = strchrnul(rest, '<');
		buffer_add(page, rest, (size_t)(end - rest));
		buffer_add_text(page, *end ? "\\u003c" : "");
	}
}

/* Copies the template up to a placeholder, and returns what follows that. */
static const char *copy_until(struct buffer *page, const char *template, const char *placeholder)
{
	const char *at = strstr(template, placeholder);

	buffer_add(page, template, (size_t)(at - template));
	return at + strlen(placeholder);
}

bool report_write_html(struct audit *audit, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	struct buffer page = {.arena = &scratch};
	const char *rest = copy_until(&page, page_html, "/* page.css */");

	buffer_add_text(&page, page_css);
	rest = copy_until(&page, rest, "/* data */");
	add_data(&page, audit);
	rest = copy_until(&page, rest, "/* page.js */");
	buffer_printf(&page, "%s%s%s", page_elements_js, page_data_js, page_js);
	buffer_add_text(&page, rest);
	return atomic_file_write(path, page.data, page.length, error);
}
