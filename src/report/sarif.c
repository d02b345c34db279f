/* SARIF 2.1.0, for code scanning services and editors. */
#include "audit/rank/rank.h"
#include "base/digest.h"
#include "base/path.h"
#include "report/report.h"
#include "report/values.h"

#include <ctype.h>

#define SCHEMA \
	"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/" \
	"sarif-schema-2.1.0.json"

static const char *encode_uri(struct arena *arena, const char *path)
{
	struct buffer uri = {.arena = arena};

	for (const unsigned char *c = (const unsigned char *)path; *c; c++) {
		if (isalnum(*c) || strchr("/-._~", *c))
			buffer_add_char(&uri, (char)*c);
		else
			buffer_printf(&uri, "%%%02X", *c);
	}
	return buffer_text(&uri);
}

static json_t *encode_location(struct arena *arena, const struct audit *audit,
                               struct location location)
{
	const char *relative = path_relative(arena, location.path, audit->source_root);

	return json_pack("{s:{s:{s:s, s:s}, s:{s:i}}}", "physicalLocation", "artifactLocation",
	                 "uri", encode_uri(arena, relative), "uriBaseId", "SRCROOT", "region",
	                 "startLine", location.line ? (int)location.line : 1);
}

/* Code scanning shows only repository files, so a source file replaces a rule outside it. */
static struct location locate_result(struct audit *audit, const struct finding *finding)
{
	const struct cause *cause = finding->cause;
	struct location rule =
		cause && cause->is_glob ? cause->location : locate_finding(audit, finding);

	if (rule.path && path_below(rule.path, audit->source_root))
		return rule;
	if (path_below(finding->file->path, audit->source_root) && !finding->name)
		return (struct location){finding->file->path};
	vector_each (input, &finding->step->inputs)
		if (!(*input)->producer && path_below((*input)->file->path, audit->source_root))
			return (struct location){(*input)->file->path};
	return rule.path ? rule : (struct location){step_get_file(finding->step)->path};
}

/* In a message, square brackets make links, and braces stand for arguments. */
static json_t *encode_message(struct arena *arena, const char *text)
{
	struct buffer plain = {.arena = arena};

	for (; *text; text++) {
		if (strchr("[]{}", *text))
			buffer_add_char(&plain, *text == '[' || *text == ']' ? '\\' : *text);
		buffer_add_char(&plain, *text);
	}
	return json_pack("{s:o}", "text", text_to_json(buffer_text(&plain)));
}

static json_t *encode_result(struct arena *arena, struct audit *audit,
                             const struct finding *finding)
{
	const struct finding_kind_info *kind = &finding_kinds[finding->kind];
	const char *text = finding_describe(arena, audit, finding);
	const char *fingerprint =
		arena_printf(arena, "%s\n%s\n%s", kind->name,
	                     audit_format_path(audit, step_get_file(finding->step)->path),
	                     finding_get_subject(audit, finding));
	json_t *result = json_pack(
		"{s:s, s:i, s:s, s:o, s:[o], s:{s:s}}", "ruleId", kind->name, "ruleIndex",
		(int)finding->kind, "level", kind->level, "message",
		encode_message(arena, finding->cause ? arena_printf(arena, "%s. To fix it: %s.",
	                                                            text, finding->cause->remedy)
	                                             : text),
		"locations", encode_location(arena, audit, locate_result(audit, finding)),
		"partialFingerprints", "truedep/v1",
		arena_printf(arena, "%016llx",
	                     (unsigned long long)XXH3_64bits(fingerprint, strlen(fingerprint))));

	if (audit->comparison)
		json_object_set_new(
			result, "baselineState",
			json_string(finding->state == FINDING_OPEN ? "new" : "unchanged"));
	return result;
}

bool report_write_sarif(struct audit *audit, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	json_t *rules = json_array(), *results = json_array();
	const char *root = path_join(&scratch, audit->source_root, "");

	for (size_t i = 0; i < FINDING_KIND_COUNT; i++)
		json_array_append_new(
			rules, json_pack("{s:s, s:{s:s}, s:{s:s}}", "id", finding_kinds[i].name,
		                         "shortDescription", "text", finding_kinds[i].meaning,
		                         "defaultConfiguration", "level", finding_kinds[i].level));
	vector_each (cause, &audit->causes)
		vector_each (finding, &(*cause)->findings)
			json_array_append_new(results, encode_result(&scratch, audit, *finding));
	return values_save(json_pack("{s:s, s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:{s:{s:s+}}, s:o}]}",
	                             "$schema", SCHEMA, "version", "2.1.0", "runs", "tool",
	                             "driver", "name", "truedep", "version", TRUEDEP_VERSION,
	                             "rules", rules, "originalUriBaseIds", "SRCROOT", "uri",
	                             "file://", encode_uri(&scratch, root), "results", results),
	                   JSON_COMPACT, path, error);
}
