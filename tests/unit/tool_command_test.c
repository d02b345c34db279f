/* What `truedep build` reads from a command line, and which commands it traces. */
#include "driver/build/rule.h"
#include "driver/build/tool_command.h"
#include "graph/role.h"
#include "graph/shell.h"
#include "unit.h"

static void test_command_lines(void **unused)
{
	static const struct {
		const char *line, *directory, *graph_arguments;
		enum tool_mode mode;
	} cases[] = {
		{"make", ".", "", MODE_BUILD},
		{"make -j 8 -C a -Cb all X=1", "./a/b", "all X=1", MODE_BUILD},
		{"gmake -j8 -skf x.mk --no-print-directory -l 2.5 7z", ".", "-fx.mk 7z",
	         MODE_BUILD},
		{"make --dir=/a --include-dir inc -- -n", "/a", "-Iinc -n", MODE_BUILD},
		{"make all -kn", ".", "all", MODE_DRY_RUN},
		{"make --question", ".", "", MODE_DRY_RUN},
		{"make -npq", ".", "", MODE_OTHER},
		{"make -t", ".", "", MODE_OTHER},
		{"make -fn -Otarget", ".", "-fn", MODE_BUILD},
		{"/opt/ninja-1.12 -C a -C b -j 4 -k 0 -v x", "b", "x", MODE_BUILD},
		{"ninja x -n -d explain", ".", "x", MODE_DRY_RUN},
		{"ninja -t clean", ".", "", MODE_OTHER},
		{"ninja -d list", ".", "", MODE_OTHER},
		{"ninja --version", ".", "", MODE_OTHER},
	};

	(void)unused;
	for (size_t i = 0; i < COUNT(cases); i++) {
		strings words = shell_split_plain_command(&arena, cases[i].line);

		vector_push(&arena, &words, NULL);
		words.count--;

		const struct tool_command command =
			tool_command_parse(&arena, words.items[0], &words, (char *[]){NULL});

		assert_string_equal(command.directory, cases[i].directory);
		assert_string_equal(
			shell_join_words(&arena, &command.graph_arguments),
			shell_join_words(&arena, (strings[]){shell_split_plain_command(
							 &arena, cases[i].graph_arguments)}));
		assert_int_equal(command.mode, cases[i].mode);
	}
}

static void test_traced_commands(void **unused)
{
	static const struct {
		const char *line, *output;
		bool is_traced, is_traced_with_all;
	} cases[] = {
		{"python3 gen.py > a.h", "a.h", true, true},
		{"echo 1 > a.h", "a.h", true, true},
		{"gcc -E a.in -o a.h", "a.h", true, true},
		{"cc a.o -o a && cp asset .", "a", true, true},
		{"ccache gcc -c a.c", "a.o", false, true},
		{"gcc -c a.c; fixdep a.d > a.cmd", "a.o", false, true},
		{"rm -f a.a && ar rc a.a a.o", "a.a", false, true},
		{"set -e; trap 'rm -f a.o' INT; :", "a.o", false, false},
		{"mkdir -p out", "out", false, false},
		{"cd sub && make", "sub", false, false},
		{"truedep run -o a -- gen; touch a", "a", false, false},
	};

	(void)unused;
	for (size_t i = 0; i < COUNT(cases); i++) {
		const unsigned kinds = role_classify_line(cases[i].line);

		assert_int_equal(rule_needs_trace(kinds, cases[i].output, false),
		                 cases[i].is_traced);
		assert_int_equal(rule_needs_trace(kinds, cases[i].output, true),
		                 cases[i].is_traced_with_all);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_command_lines),
	                                   cmocka_unit_test(test_traced_commands)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
