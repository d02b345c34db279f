#include "audit/baseline.h"
#include "base/text.h"
#include "cli/commands.h"
#include "graph/make/probe.h"
#include "report/report.h"

struct options {
	struct audit_options audit;
	const char *baseline, *json, *html, *sarif, *timeline;
};

#define FIELD(name) offsetof(struct options, name)

static const struct option_spec specs[] = {
	{"--all", OPTION_FLAG, FIELD(audit.all), NULL, "trace compile and link steps too"},
	{"-j", OPTION_NUMBER, FIELD(audit.jobs), "N",
         "run N steps at once; default: one for each processor"},
	{"--baseline", OPTION_TEXT, FIELD(baseline), "FILE",
         "fail only on findings that this --json report lacks"},
	{"--json", OPTION_TEXT, FIELD(json), "FILE", "write everything as JSON"},
	{"--html", OPTION_TEXT, FIELD(html), "FILE", "write a self-contained page"},
	{"--sarif", OPTION_TEXT, FIELD(sarif), "FILE", "write SARIF 2.1.0, for code scanning"},
	{"--timeline", OPTION_TEXT, FIELD(timeline), "FILE",
         "write a Chrome trace of a full build, for Perfetto"},
	{0},
};

static void show_progress(size_t done, size_t total, double seconds_left)
{
	SCOPED_ARENA(scratch);

	fputs("\r\033[K", stderr);
	if (done < total)
		fprintf(stderr, "[%zu/%zu] tracing%s", done, total,
		        seconds_left < 1 ? ""
		                         : arena_printf(&scratch, ", about %s left",
		                                        format_seconds(&scratch, seconds_left)));
}

static bool is_terminal(int descriptor)
{
	const char *terminal = getenv("TERM");

	return isatty(descriptor) && !(terminal && !strcmp(terminal, "dumb"));
}

static bool write_reports(struct audit *audit, const struct options *options, struct error *error)
{
	const struct {
		const char *path;
		bool (*write)(struct audit *, const char *, struct error *);
	} reports[] = {{options->json, report_write_json},
	               {options->html, report_write_html},
	               {options->sarif, report_write_sarif},
	               {options->timeline, report_write_timeline}};
	const char *no_colour = getenv("NO_COLOR");
	FILE *stream = stdout;
	bool written = true;

	for (size_t i = 0; i < COUNT(reports); i++) {
		const char *path = reports[i].path;

		if (!path)
			continue;
		if (text_is_one_of(path, "- /dev/stdout"))
			stream = stderr;
		written &= reports[i].write(audit, strcmp(path, "-") ? path : "/proc/self/fd/1",
		                            error);
	}
	report_print_text(audit, stream, is_terminal(fileno(stream)) && !(no_colour && *no_colour));
	return written && (!fflush(stream) || error_system(error, "cannot write the report"));
}

static bool run_audit(struct arena *arena, struct options *options, strings operands,
                      struct audit *audit, struct error *error)
{
	struct baseline baseline;

	if (!operands.count)
		return error_set(error,
		                 "name the build directory to audit; see 'truedep audit --help'");
	options->audit.directory = operands.items[0];
	options->audit.targets = (strings){operands.items + 1, operands.count - 1};
	options->audit.show_build = is_terminal(STDERR_FILENO);
	options->audit.show_progress = options->audit.show_build ? show_progress : NULL;
	if ((options->baseline && !baseline_read(arena, options->baseline, &baseline, error)) ||
	    !audit_open(arena, &options->audit, audit, error) ||
	    !audit_collect_evidence(audit, error))
		return false;
	audit_run_checks(audit);
	if (options->baseline)
		baseline_compare(audit, &baseline);
	audit_rank_findings(audit);
	return write_reports(audit, options, error);
}

static int run(struct arena *arena, void *options, strings operands, struct error *error)
{
	struct audit audit;

	if (!run_audit(arena, options, operands, &audit, error))
		return EXIT_INTERNAL_ERROR;
	return audit.causes.count && audit.causes.items[0]->open ? EXIT_FINDINGS : 0;
}

const struct command command_audit = {
	.name = "audit",
	.usage = "BUILD_DIR [TARGET]... [OPTION]...",
	.summary = "Find unused, missing and racy dependencies in a ninja or make build",
	.options = specs,
	.options_size = sizeof(struct options),
	.failure = EXIT_INTERNAL_ERROR,
	.run = run,
};

static int run_make_hook(struct arena *arena, void *options, strings operands, struct error *error)
{
	(void)options;
	return make_probe_note(arena, &operands, error) ? 0 : EXIT_INTERNAL_ERROR;
}

const struct command command_make_hook = {
	.name = MAKE_HOOK_COMMAND,
	.usage = "NOTES WORD...",
	.options = &specs[COUNT(specs) - 1],
	.takes_command = true,
	.failure = EXIT_INTERNAL_ERROR,
	.run = run_make_hook,
};
