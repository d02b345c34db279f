#include "base/text.h"
#include "audit/baseline.h"
#include "base/path.h"
#include "report/report.h"

#include <stdarg.h>

/* Limits for the terminal; the report files are complete. */
enum {
	MAX_CAUSES_PER_KIND = 20,
	MAX_FINDINGS = 5,
	MAX_LIST_LINES = 20,
	MAX_SLOWEST_STEPS = 3,
};

/* Shorter durations are not printed. */
#define MIN_SECONDS 1.0

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define GREEN "\033[1;32m"
#define CYAN "\033[36m"

struct printer {
	struct audit *audit;
	struct arena *arena;
	FILE *stream;
	bool colour;
};

/* `style` may be NULL. Escapes control characters, which file names may contain. */
__attribute__((format(printf, 3, 4))) static void
print_text(const struct printer *printer, const char *style, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		arena_exhausted();
	va_end(arguments);
	fprintf(printer->stream, "%s%s%s", printer->colour && style ? style : "",
	        text_escape_controls(printer->arena, text),
	        printer->colour && style ? "\033[0m" : "");
	free(text);
}

static void end_line(const struct printer *printer)
{
	fputc('\n', printer->stream);
}

#define print_line(printer, ...) (print_text(printer, __VA_ARGS__), end_line(printer))

/* Returns the shorter of the absolute and the relative path, either of which editors can open. */
static const char *shorten_path(const struct printer *printer, const char *path)
{
	const char *cwd = path_get_cwd(printer->arena);
	const char *relative = cwd ? path_relative(printer->arena, path, cwd) : path;

	return strlen(relative) < strlen(path) ? relative : path;
}

static void print_tool_output(const struct printer *printer, const char *output)
{
	char *rest = output && *output ? arena_strdup(printer->arena, output) : NULL;

	for (const char *line; (line = strsep(&rest, "\n"));)
		print_line(printer, NULL, "    | %s", line);
}

static void print_cause(const struct printer *printer, const struct cause *cause)
{
	const struct finding_kind_info *kind = &finding_kinds[cause->kind];
	size_t count = cause->findings.count;

	if (cause->location.path)
		print_text(printer, BOLD, "%s:%u: ", shorten_path(printer, cause->location.path),
		           cause->location.line);
	print_text(printer, *kind->level == 'e' ? RED : YELLOW, "%s: ", kind->level);

	print_text(printer, BOLD, "%s", cause->message);
	print_line(printer, NULL, " [%s]", kind->name);
	print_tool_output(printer, cause->findings.items[0]->private_output);
	for (size_t i = 0; count > 1 && i < count && i < MAX_FINDINGS; i++)
		print_line(
			printer, NULL, "    %s",
			finding_describe(printer->arena, printer->audit, cause->findings.items[i]));
	if (count > MAX_FINDINGS)
		print_line(printer, NULL, "    and %zu more", count - MAX_FINDINGS);
	print_text(printer, CYAN, "  note: ");
	print_line(printer, NULL, "%s", cause->consequence);
	print_text(printer, CYAN, "  help: ");
	print_line(printer, NULL, "%s", cause->remedy);
	end_line(printer);
}

static void print_causes(const struct printer *printer)
{
	size_t shown[FINDING_KIND_COUNT] = {0}, hidden = 0;

	vector_each (cause, &printer->audit->causes) {
		if ((*cause)->open && shown[(*cause)->kind]++ < MAX_CAUSES_PER_KIND)
			print_cause(printer, *cause);
		else
			hidden += (*cause)->open > 0;
	}
	if (hidden) {
		print_line(printer, NULL, "Not shown: %s of less cost; --html and --json have all.",
		           format_count(printer->arena, hidden, "cause"));
		end_line(printer);
	}
}

static const char *format_measure(struct arena *arena, const struct regression *regression,
                                  double value)
{
	if (regression->measure == SLOWER)
		return format_seconds(arena, value);
	return arena_printf(arena, "%.0f KiB",
	                    regression->measure == MORE_MEMORY ? value : value / 1024);
}

static void print_comparison(const struct printer *printer, const struct comparison *comparison)
{
	static const char *const changes[] = {[SLOWER] = "is slower",
	                                      [MORE_MEMORY] = "needs more memory",
	                                      [LARGER_OUTPUT] = "is larger"};

	for (size_t i = 0; i < comparison->fixed.count && i < MAX_LIST_LINES; i++) {
		const struct baseline_finding *old = &comparison->fixed.items[i];

		print_text(printer, GREEN, "fixed: ");
		print_line(printer, NULL, "%s, %s [%s]", old->output, old->path, old->kind);
	}
	if (comparison->fixed.count > MAX_LIST_LINES)
		print_line(printer, NULL, "and %zu more fixed",
		           comparison->fixed.count - MAX_LIST_LINES);
	vector_each (each, &comparison->regressions) {
		print_text(printer, YELLOW, "regressed: ");
		print_line(printer, NULL, "%s %s: %s, from %s", step_get_name(each->step),
		           changes[each->measure],
		           format_measure(printer->arena, each, each->after),
		           format_measure(printer->arena, each, each->before));
	}
}

static void print_timing(const struct printer *printer, const struct timing *timing)
{
	struct arena *arena = printer->arena;

	print_line(printer, NULL,
	           "A full build is about %s of work. Its critical path is %s, and %s with true "
	           "dependencies (estimates).",
	           format_seconds(arena, timing->work),
	           format_seconds(arena, timing->declared.seconds),
	           format_seconds(arena, timing->needed.seconds));
	for (size_t i = 0; i < timing->slowest.count && i < MAX_SLOWEST_STEPS; i++) {
		const struct step_analysis *info =
			audit_get_step(printer->audit, timing->slowest.items[i]);

		if (!info->is_estimated && info->seconds >= MIN_SECONDS)
			print_line(printer, NULL, "  %s takes %s%s",
			           step_get_name(timing->slowest.items[i]),
			           format_seconds(arena, info->seconds),
			           info->peak_kib ? arena_printf(arena, " and %ld MiB",
			                                         info->peak_kib >> 10)
			                          : "");
	}
	if (timing->huge_sources.count)
		print_line(
			printer, NULL,
			"  %s is generated, and its %.1f MiB are compiled on one core",
			audit_format_path(printer->audit, timing->huge_sources.items[0].file->path),
			(double)timing->huge_sources.items[0].file->size / (1 << 20));

	const struct reader_group *worst =
		timing->reader_groups.count ? timing->reader_groups.items[0] : NULL;

	if (worst && worst->seconds >= MIN_SECONDS)
		print_line(printer, NULL, "  %s and %s parse the same %s, in %s together",
		           step_get_name(worst->steps.items[0]),
		           format_count(arena, worst->steps.count - 1, "other step"),
		           format_count(arena, worst->files, "file"),
		           format_seconds(arena, worst->seconds));
}

static void print_summary(const struct printer *printer)
{
	const struct audit *audit = printer->audit;
	struct arena *arena = printer->arena;
	size_t by_evidence[EVIDENCE_TRACE + 1] = {0}, by_state[FINDING_NOTE + 1] = {0};
	size_t open[FINDING_KIND_COUNT] = {0};
	const char *noun = audit->comparison ? "new finding" : "finding", *separator = ": ";

	vector_each (step, &audit->graph->steps)
		by_evidence[audit_get_step(audit, *step)->evidence]++;
	vector_each (finding, &audit->findings) {
		by_state[(*finding)->state]++;
		open[(*finding)->kind] += (*finding)->state == FINDING_OPEN;
	}
	print_line(printer, NULL, "Traced %s, and took the reads of %zu from depfiles.",
	           format_count(arena, by_evidence[EVIDENCE_TRACE], "step"),
	           by_evidence[EVIDENCE_DEPFILE]);
	for (size_t i = 0; i < audit->coverage_warnings.count && i < MAX_LIST_LINES; i++)
		print_line(printer, NULL, "Not covered: %s.", audit->coverage_warnings.items[i]);
	for (size_t i = 0; i < audit->graph->coverage_warnings.count && i < MAX_LIST_LINES; i++)
		print_tool_output(printer, audit->graph->coverage_warnings.items[i].tool_output);
	if (by_state[FINDING_OPEN])
		print_text(printer, RED, "%s", format_count(arena, by_state[FINDING_OPEN], noun));
	else
		print_text(printer, GREEN, "No %ss", noun);
	for (size_t kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		if (open[kind]) {
			print_text(printer, NULL, "%s%zu %s", separator, open[kind],
			           finding_kinds[kind].name);
			separator = ", ";
		}
	}
	if (by_state[FINDING_KNOWN])
		print_text(printer, NULL, "; %zu in the baseline", by_state[FINDING_KNOWN]);
	if (by_state[FINDING_ACCEPTED])
		print_text(printer, NULL, "; %zu accepted", by_state[FINDING_ACCEPTED]);
	if (by_state[FINDING_NOTE])
		print_text(printer, NULL, "; %s in --html and --json",
		           format_count(arena, by_state[FINDING_NOTE], "note"));
	print_line(printer, NULL, ".");
}

void report_print_text(struct audit *audit, FILE *stream, bool colour)
{
	SCOPED_ARENA(scratch);
	const struct printer printer = {audit, &scratch, stream, colour};

	print_causes(&printer);
	if (audit->comparison)
		print_comparison(&printer, audit->comparison);
	if (audit->timing.work >= MIN_SECONDS &&
	    (!audit->build.is_make || audit->seconds_rerun >= MIN_SECONDS))
		print_timing(&printer, &audit->timing);
	print_summary(&printer);
}
