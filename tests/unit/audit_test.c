/* The audit's checks, on a ninja manifest and simulated traces; and the loader. */
#include "audit/audit.h"
#include "audit/collect/collect.h"
#include "audit/collect/evidence.h"
#include "base/buffer.h"
#include "graph/ninja/ninja.h"

#include "unit.h"

#define DIRECTORY "/project"
#define RULES "rule gen\n command = generate\nrule cc\n command = cc -c $in\n"

/* Lists of paths are space-separated. `writes` omits the declared outputs. */
struct simulated_trace {
	const char *output, *reads, *writes, *probes, *failure;
};

struct audit_case {
	const char *name, *manifest;
	struct simulated_trace traces[3];
	const char *expected; /* "KIND OUTPUT PATH;" for each finding */
	const char *missing_files, *newer_files;
};

static const struct audit_case cases[] = {
	{"a declared read has no finding", "build out: gen in\n", {{"out", "in"}}, ""},
	{"an undeclared read is a missing input",
         "build out: gen in\n",
         {{"out", "in extra"}},
         "missing-input out extra;"},
	{"an undeclared probe is a note",
         "build out: gen in\n",
         {{"out", "in", .probes = "extra"}},
         "note missing-input out extra;"},
	{"a system file is not a missing input",
         "build out: gen in\n",
         {{"out", "in /usr/include/stdio.h"}},
         ""},
	{"a transitive input is not missing",
         "build mid: gen in\nbuild out: gen mid\n",
         {{"mid", "in"}, {"out", "mid in"}},
         ""},
	{"an input behind an alias is not missing",
         "build alias: phony in\nbuild out: gen alias\n",
         {{"out", "in"}},
         "",
         .missing_files = "alias"},
	{"an order-only input that is read is missing",
         "build mid: gen in\nbuild out: gen || mid\n",
         {{"mid", "in"}, {"out", "mid"}},
         "missing-input out mid;"},

	{"an undeclared generated input is unordered",
         "build mid: gen in\nbuild out: gen in\n",
         {{"mid", "in"}, {"out", "in mid"}},
         "unordered-input out mid;"},
	{"a transitive generated input is ordered",
         "build a: gen in\nbuild b: gen a\nbuild c: gen b\n",
         {{"a", "in"}, {"b", "a"}, {"c", "a b"}},
         ""},

	{"two writers of one file conflict",
         "build a: gen in\nbuild b: gen in\n",
         {{"a", "in", "log"}, {"b", "in", "log"}},
         "output-conflict a log;output-conflict b log;"},
	{"a write to another step's output conflicts",
         "build a: gen in\nbuild b: gen in\n",
         {{"a", "in"}, {"b", "in", "a"}},
         "output-conflict b a;"},
	{"a shared lock file does not conflict",
         "build a: gen in\nbuild b: gen in\n",
         {{"a", "in", "x.lock"}, {"b", "in", "x.lock"}},
         ""},

	{"a failed rerun is the step's only finding",
         "build out: gen in\n",
         {{"out", "extra", .failure = "exit status 1"}},
         "failed-step out out;"},
	{"a dependent of a failed step has not failed",
         "build a: gen in\nbuild b: gen a\n",
         {{"a", .failure = "exit status 1"}, {"b", "a"}},
         "failed-step a a;"},

	{"a missing output never settles",
         "build out: gen in\n",
         {{"out", "in"}},
         "never-settles out out;",
         .missing_files = "out"},
	{"a newer input never settles",
         "build out: gen in\n",
         {{"out", "in"}},
         "never-settles out in;",
         .newer_files = "in"},
	{"a forced step is not reported",
         "build force: phony\nbuild out: gen in force\n",
         {{"out", "in"}},
         "",
         .missing_files = "force",
         .newer_files = "in"},

	{"an extra write is an undeclared output",
         "build out: gen in\n",
         {{"out", "in", "extra"}},
         "undeclared-output out extra;"},
	{"an implicit output is declared",
         "build out | extra: gen in\n",
         {{"out", "in", "extra"}},
         ""},
	{"a file in an output directory is declared",
         "build out: gen in\n",
         {{"out", "in", "out/extra"}},
         ""},

	{"an unread input is unused",
         "build out: gen in extra\n",
         {{"out", "in"}},
         "unused-input out extra;"},
	{"a probed input is used",
         "build out: gen in extra\n",
         {{"out", "in", .probes = "extra"}},
         ""},
	{"an input that a dependent reads is used",
         "build mid: gen in extra\nbuild out: gen mid\n",
         {{"mid", "in"}, {"out", "mid extra"}},
         ""},
	{"an untraced compile step has no unused input", "build a.o: cc a.c a.h\n", {{0}}, ""},

	{"an unread order-only input is unused",
         "build mid: gen in\nbuild out: gen in || mid\n",
         {{"mid", "in"}, {"out", "in"}},
         "unused-ordering out mid;"},
	{"ordering after a stamp is deliberate",
         "build a.stamp: gen in\nbuild out: gen in || a.stamp\n",
         {{"a.stamp", "in"}, {"out", "in"}},
         ""},

	{"a step outside the default targets is not audited",
         "build a: gen in\nbuild b: gen in\ndefault a\n",
         {{"a", "in"}, {"b", "extra"}},
         ""},
	{"a validation step is audited",
         "build a: gen in |@ b\nbuild b: gen in\ndefault a\n",
         {{"a", "in"}, {"b", "in extra"}},
         "missing-input b extra;"},
};

static files get_files(struct graph *graph, const char *names)
{
	char *rest = names ? arena_strdup(&arena, names) : NULL;
	files list = {0};

	for (const char *name; (name = strsep(&rest, " "));)
		vector_push(&arena, &list,
		            graph_get_resolved_file(graph, path_join(&arena, DIRECTORY, name)));
	return list;
}

static struct graph *parse_manifest(const char *manifest)
{
	struct graph *graph = graph_create(&arena, DIRECTORY);
	const char *text = arena_printf(&arena, RULES "%s", manifest);

	assert_true(ninja_parse(graph, "build.ninja", text, strlen(text),
	                        NINJA_MANIFEST_NO_INCLUDES, &error));
	assert_true(ninja_evaluate(graph, &(strings){0}, &error));
	vector_each (node, &graph->nodes) {
		const files list = get_files(graph, (*node)->name);

		vector_each (file, &list)
			(*node)->file = *file;
	}
	graph_resolve(graph);
	return graph;
}

/* Makes each file a regular file with the same mtime, except as `test` specifies. */
static void simulate_stat(struct graph *graph, const struct audit_case *test)
{
	files missing = get_files(graph, test->missing_files);
	files newer = get_files(graph, test->newer_files);

	vector_each (item, &graph->files) {
		struct file *file = *item;

		file->has_stat = true;
		if (files_contain(&missing, file))
			continue;
		file->mode = S_IFREG;
		file->size = 1;
		file->mtime = files_contain(&newer, file) ? 2 : 1;
	}
}

static void simulate_rerun(struct graph *graph, const struct audit_case *test, struct rerun *rerun)
{
	for (size_t i = 0; i < COUNT(test->traces); i++) {
		const struct simulated_trace *trace = &test->traces[i];

		if (!trace->output || strcmp(trace->output, step_get_name(rerun->step)) != 0)
			continue;
		rerun->outcome = (struct outcome){
			.read = get_files(graph, trace->reads),
			.probed = get_files(graph, trace->probes),
			.undeclared_outputs = get_files(graph, trace->writes),
			.failure = trace->failure,
		};
		return;
	}
	fail_msg("the case has no trace for %s", step_get_name(rerun->step));
}

static void check_case(void **state)
{
	const struct audit_case *test = *state;
	struct audit audit = {
		.arena = &arena,
		.build = {.directory = DIRECTORY, .system = &handwritten_ninja},
		.directory = DIRECTORY,
		.source_root = DIRECTORY,
		.graph = parse_manifest(test->manifest),
	};
	struct buffer actual = {.arena = &arena};

	simulate_stat(audit.graph, test);
	assert_true(goals_find(&audit, &(strings){0}, &error));
	audit_classify_steps(&audit);
	dirty_reason_scan(&audit);

	reruns list = evidence_select_reruns(&arena, &audit, &(reruns){0});

	vector_each (rerun, &list)
		simulate_rerun(audit.graph, test, rerun);
	simulate_stat(audit.graph, test);
	evidence_apply_reruns(&audit, &list);
	audit_run_checks(&audit);
	vector_each (finding, &audit.findings)
		buffer_printf(&actual, "%s%s %s %s;",
		              (*finding)->state == FINDING_NOTE ? "note " : "",
		              finding_kinds[(*finding)->kind].name,
		              step_get_output((*finding)->step)->name,
		              finding_get_subject(&audit, *finding));
	assert_string_equal(buffer_text(&actual), test->expected);
}

TEST(loads_the_steps_before_a_syntax_error)
{
	struct graph *graph = graph_create(&arena, scratch);
	struct build build = {0};

	write_file("build.ninja", RULES "build out: gen in\ninclude broken.ninja\n");
	write_file("broken.ninja", "build other: unknown_rule\n");
	assert_true(build_identify(&arena, scratch, &build, &error));
	build.is_tool_checked = true;
	assert_false(load_build(&build, &(strings){0}, LOAD_ALL, graph, &error));
	assert_int_equal(graph->steps.count, 1);
	assert_string_equal(step_get_file(graph->steps.items[0])->path, in_scratch("out"));

	files build_files = build_list_files(&build, graph);

	assert_int_equal(build_files.count, 2);
	assert_string_equal(build_files.items[1]->path, in_scratch("broken.ninja"));
}

TEST(keeps_the_tool_when_the_main_file_is_missing)
{
	struct build build = {.is_make = true};

	assert_false(build_identify(&arena, scratch, &build, &error));
	assert_ptr_equal(build.system, &handwritten_make);
	assert_string_equal(build.main_file, in_scratch("Makefile"));
}

int main(void)
{
	const struct CMUnitTest loader_tests[] = {
		IN_SCRATCH(loads_the_steps_before_a_syntax_error),
		IN_SCRATCH(keeps_the_tool_when_the_main_file_is_missing),
	};

	return RUN_TABLE(cases, check_case) + cmocka_run_group_tests(loader_tests, NULL, NULL);
}
