#include "base/buffer.h"
#include "base/text.h"
#include "graph/make/database.h"
#include "graph/reachability.h"
#include "graph/shell.h"

#include "unit.h"

static const char *format_strings(const strings *list)
{
	struct buffer text = {.arena = &arena};

	vector_each (item, list)
		buffer_printf(&text, "<%s>", *item);
	return buffer_text(&text);
}

TEST(parses_database)
{
	static const char text[] =
		"# Make data base, printed on Monday\nCURDIR := /old\n\n# Files\n"
		"# Make data base, printed on Tuesday\nCURDIR := /a b\n"
		"MAKEFILE_LIST := Makefile x.d\n.DEFAULT_GOAL := all\n\n# Files\n\n"
		"# Not a target:\nb c:\n#  File has been updated.\n\n"
		"all: X = 1\nall: a b c a | d\n#  Phony target (prerequisite of .PHONY).\n"
		"#  Also makes: more\n# Load=9/32=28%, Rehash=0\n"
		"#  recipe to execute (from 'Makefile', line 5):\n\t@-rm x\n\n"
		"# files hash-table stats:\n";
	struct make_database database;

	make_database_parse(&arena, text, strlen(text), &database);

	const struct make_entry *all = map_get(&database.entries, "all");
	const struct make_entry *source = map_get(&database.entries, "b c");

	assert_string_equal(database.directory, "/a b");
	assert_string_equal(format_strings(&database.makefiles), "<Makefile><x.d>");
	assert_string_equal(format_strings(&database.goals), "<all>");
	assert_string_equal(format_strings(&all->inputs), "<a><b c><a>");
	assert_string_equal(format_strings(&all->order_only_inputs), "<d>");
	assert_string_equal(format_strings(&all->also_makes), "<more>");
	assert_true(all->is_target && all->is_phony && all->ignores_errors && all->line == 5);
	assert_false(source->is_target);
}

TEST(rewrites_make_commands)
{
	static const char *const cases[][2] = {
		{"cd a && make -C 'b c' > log 2>&1 && cp x y", "cd a && N make -C 'b c' && true"},
		{"for d in make; do env A=1 /bin/gmake $d; done",
	         "for d in make; do env A=1 N /bin/gmake $d; done"},
		{"case $x in a|b) echo x > y;; *) make;; esac",
	         "case $x in a|b) true;; *) N make;; esac"},
		{"(make; touch \"$(date; id)\") >> log", "(N make; true) "},
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(shell_intercept_make(&arena, cases[i][0], "N"), cases[i][1]);
	assert_null(shell_intercept_make(&arena, "echo make; cmake 'x; make'", "N"));
	assert_string_equal(shell_remove_make(&arena, "make a && cp a b"), "true && cp a b");
}

TEST(finds_paths_in_commands)
{
	static const char *const matching[] = {"cat x.h",       "-o sub/x.h", "../sub/x.h",
	                                       "-I/b/sub/x.h;", "${D}/x.h",   "a=./x.h"};
	static const char *const non_matching[] = {"x.hpp", "ax.h", "other/x.h", "ub/x.h", "x.h.d"};

	for (size_t i = 0; i < COUNT(matching); i++)
		assert_true(text_names_path(matching[i], "/b/sub/x.h"));
	for (size_t i = 0; i < COUNT(non_matching); i++)
		assert_false(text_names_path(non_matching[i], "/b/sub/x.h"));
}

/* Step i depends on step i + 2, which gives two chains and several query batches. */
TEST(resolves_reachability_in_long_chains)
{
	enum {
		LENGTH = 300
	};
	struct graph *graph = graph_create(&arena, "/");
	struct step_graph step_graph = step_graph_create(&arena, LENGTH);
	steps *targets = arena_array(&arena, steps, LENGTH);
	bool results[LENGTH] = {0};
	reachability_queries queries = {0};

	for (size_t i = 0; i < LENGTH; i++)
		vector_push(&arena, &targets[i], graph_add_step(graph));
	for (size_t i = 0; i + 2 < LENGTH; i++)
		step_graph_add_edge(&arena, &step_graph, graph->steps.items[i],
		                    graph->steps.items[i + 2]);
	step_graph_sort(&arena, &step_graph);
	for (size_t i = 0; i < LENGTH; i++)
		vector_push(&arena, &queries,
		            (struct reachability_query){graph->steps.items[10], &targets[i],
		                                        &results[i]});
	step_graph_run_queries(&step_graph, &queries);
	for (size_t i = 0; i < LENGTH; i++)
		assert_int_equal(results[i], i >= 10 && i % 2 == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parses_database),
		cmocka_unit_test(rewrites_make_commands),
		cmocka_unit_test(finds_paths_in_commands),
		cmocka_unit_test(resolves_reachability_in_long_chains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
