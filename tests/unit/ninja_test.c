#include "base/buffer.h"
#include "base/text.h"
#include "depfile/reader.h"
#include "graph/ninja/ninja.h"

#include "unit.h"

static struct graph *try_parse_manifest(const char *text)
{
	struct graph *graph = graph_create(&arena, "/nowhere/build");
	strings dyndeps = {0};

	if (!ninja_parse(graph, "build.ninja", text, strlen(text), NINJA_MANIFEST_NO_INCLUDES,
	                 &error) ||
	    !ninja_evaluate(graph, &dyndeps, &error))
		return NULL;
	graph_resolve(graph);
	return graph;
}

static struct graph *parse_manifest(const char *text)
{
	struct graph *graph = try_parse_manifest(text);

	if (!graph) {
		print_error("%s\n", error.message);
		abort();
	}
	return graph;
}

static const char *format_nodes(const nodes *list)
{
	struct buffer text = {.arena = &arena};

	vector_each (node, list)
		buffer_printf(&text, "<%s>", (*node)->name);
	return buffer_text(&text);
}

TEST(parses_build_statement)
{
	const struct step *step =
		parse_manifest("rule r\n  command = x $in > $out\n"
	                       "build a$ b ./c/../d | e: r f$:g $\n  h | i || j |@ k\n")
			->steps.items[0];

	assert_string_equal(format_nodes(&step->outputs), "<a b><d><e>");
	assert_string_equal(format_nodes(&step->inputs), "<f:g><h><i>");
	assert_string_equal(format_nodes(&step->order_only_inputs), "<j>");
	assert_string_equal(format_nodes(&step->validations), "<k>");
	assert_string_equal(step->lines.items[0], "x f:g h > 'a b' d");
	assert_int_equal(step->location.line, 3);
}

TEST(scopes_variables_as_ninja_does)
{
	const struct graph *graph =
		parse_manifest("x = file\r\ny = early\r\n"
	                       "rule r\r\n  # comment\r\n  command = $x ${y} $$ $depfile\r\n"
	                       "  depfile = $out.d\r\n  restat = $R\r\n"
	                       "build $x: r\r\n  x = step-$x\r\n  R = 1\r\n"
	                       "build b: r\r\ny = late\r\n");

	assert_string_equal(graph->steps.items[0]->lines.items[0], "step-file late $ step-file.d");
	assert_string_equal(graph->steps.items[1]->depfile, "/nowhere/build/b.d");
	assert_true(graph->steps.items[0]->restat);
	assert_false(graph->steps.items[1]->restat);
}

TEST(errors_include_line_number)
{
	static const char *const cases[][2] = {
		{"\nbuild a: nothing\n", ":2: there is no rule 'nothing'"},
		{"build a: phony\nbuild a: phony\n", ":2: more than one step makes a"},
		{"x = $(y)\n", ":1: bad $-escape; a literal $ is written $$"},
		{"rule r\n  command = $command\nbuild a: r\n", "or expand without bound"},
		{"build a b\n", ":1: expected outputs, a ':' and a rule"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_null(try_parse_manifest(cases[i][0]));
		assert_true(text_ends_with(error.message, cases[i][1]));
	}
}

TEST(rejects_exponential_expansion)
{
	struct buffer text = {.arena = &arena};

	buffer_add_text(&text, "x = 0123456789\n");
	for (int i = 0; i < 64; i++)
		buffer_add_text(&text, "x = $x$x\n");
	assert_null(try_parse_manifest(text.data));
}

TEST(links_order_only_inputs_through_aliases)
{
	const struct graph *graph = parse_manifest("rule r\n  command = x\nbuild a: r ../src/in\n"
	                                           "build alias: phony a\nbuild b: r || alias\n");
	struct step **step = graph->steps.items;

	assert_ptr_equal(step[2]->order_only_inputs.items[0]->producer, step[1]);
	assert_ptr_equal(step[1]->inputs.items[0]->producer, step[0]);
	assert_string_equal(step[0]->inputs.items[0]->file->path, "/nowhere/src/in");
}

TEST(dyndep_extends_steps)
{
	static const char text[] = "ninja_dyndep_version = 1\nbuild a | a.mod: dyndep | b.mod\n";
	struct graph *graph = parse_manifest("rule r\n  command = x\nbuild a: r in\n");

	assert_true(ninja_parse(graph, "a.dd", text, strlen(text), NINJA_DYNDEP, &error));
	assert_string_equal(format_nodes(&graph->steps.items[0]->outputs), "<a><a.mod>");
	assert_string_equal(format_nodes(&graph->steps.items[0]->inputs), "<in><b.mod>");
}

TEST(parses_truncated_logs)
{
	static const char build_log[] = "# ninja log v5\n5\t9\t1\ta\tff\n10\t1510\t77\ta\tff\n1\t2";
	const uint32_t records[] = {
		4, 8, 'a', ~0U, 8, 'h', ~1U, 16 | 1U << 31, 0, 0, 0, 1, 400 | 1U << 31, 0};
	struct graph *graph = parse_manifest("rule r\n  command = x\n  deps = gcc\nbuild a: r\n");
	struct buffer log = {.arena = &arena};

	buffer_add_text(&log, "# ninjadeps\n");
	buffer_add(&log, records, sizeof records);
	ninja_parse_deps_log(graph, log.data, log.length);
	ninja_parse_build_log(graph, build_log, strlen(build_log));
	assert_string_equal(format_nodes(&graph->steps.items[0]->discovered), "<h>");
	assert_true(graph->steps.items[0]->logged_seconds == 1.5);
	assert_int_equal(graph->steps.items[0]->logged_mtime, 77);
}

TEST(parses_depfile_escapes)
{
	static const char text[] = "# made\nout\\ 1 : a\\ b \\\r\n c$$d e\\#f g\\h\\\n i\n\nj:\n";
	static const char *const inputs[] = {"a b", "c$d", "e#f", "g\\h", "i"};
	depfile_rules rules = {0};

	assert_true(depfile_parse(&arena, text, strlen(text), &rules));
	assert_int_equal(rules.count, 2);
	assert_string_equal(rules.items[0].targets.items[0], "out 1");
	assert_int_equal(rules.items[0].inputs.count, COUNT(inputs));
	for (size_t i = 0; i < COUNT(inputs); i++)
		assert_string_equal(rules.items[0].inputs.items[i], inputs[i]);
	assert_false(depfile_parse(&arena, "no colon", 8, &rules));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parses_build_statement),
		cmocka_unit_test(scopes_variables_as_ninja_does),
		cmocka_unit_test(errors_include_line_number),
		cmocka_unit_test(rejects_exponential_expansion),
		cmocka_unit_test(links_order_only_inputs_through_aliases),
		cmocka_unit_test(dyndep_extends_steps),
		cmocka_unit_test(parses_truncated_logs),
		cmocka_unit_test(parses_depfile_escapes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
