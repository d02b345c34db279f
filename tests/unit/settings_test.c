#include "config/settings.h"
#include "unit.h"

static struct settings settings;

static bool parse(const char *text)
{
	settings = (struct settings){.path = "/no/such[1]/truedep.yaml"};
	return settings_parse(&arena, text, strlen(text), &settings, &error);
}

TEST(reads_every_key)
{
	const char *words[] = {"sh", "-c", "cd x && /usr/bin/protoc a"};

	assert_true(parse("\xef\xbb\xbf"
	                  "ignore: [a, \"../*.log\"]\r\n\r\n"
	                  "tools:\r\n  protoc: {always-check: True, tracer: shim, ignore: [b]}\r\n"
	                  "  proto: {ignore: [c]}\r\n"
	                  "accept:\r\n  - kind: unused-input\r\n    reason: why not\r\n"));

	struct tool_settings tool =
		settings_for_command(&arena, &settings, &(strings){words, COUNT(words)});

	assert_true(tool.always_check && tool.shim_only);
	assert_int_equal(tool.ignored.count, 3);
	assert_true(path_matches(tool.ignored.items[0], "/no/such[1]/a/below"));
	assert_true(path_matches(tool.ignored.items[1], "/no/x.log"));
	assert_string_equal(settings.accepted.items[0].kind, "unused-input");
	assert_int_equal(settings.accepted.items[0].line, 7);
}

TEST(empty_values_are_no_settings)
{
	assert_true(parse("") && parse("# nothing\n") &&
	            parse("---\nignore:\ntools:\naccept: ~\n...\n"));
	assert_int_equal(settings.general.ignored.count, 0);
}

TEST(errors_give_the_line_and_the_remedy)
{
	static const char *const cases[][2] = {
		{"\nignor: []", ":2: unknown key 'ignor'; the keys are"},
		{"ignore: []\n\nignore: []", ":3: 'ignore' is given twice; merge"},
		{"ignore: a", ":1: ignore must be a list, such as"},
		{"- a", ":1: the file must be a mapping"},
		{"ignore:\n  - *.proto", ":2: * starts an alias in YAML; put quotes"},
		{"ignore:\n  - **/a", ":2: * starts an alias in YAML; put quotes"},
		{"ignore:\n  - [ab].h", "put quotes around a glob"},
		{"ignore: &a [x]\naccept: *a", ":2: aliases are not supported"},
		{"ignore: [[[[[[[[[[[[", ":1: a glob must be plain text"},
		{"ignore:\n  - a\n  -\n", "a glob is empty"},
		{"ignore:\n  - \"a\n\n", ":2: found unexpected end of stream"},
		{"ignore:\n\t- a",
	         ":2: found character that cannot start any token; check the indentation"},
		{"\n\nignore: [caf\xe9 ]",
	         ":3: invalid trailing UTF-8 octet; save the file as UTF-8"},
		{"tools: {a: {tracer: ptrace}}", ":1: tracer must be shim or auto, not 'ptrace'"},
		{"accept:\n  - reason: all", ":2: this would accept every finding"},
		{"ignore: []\n---\nignore: []", ":2: a second document"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_false(parse(cases[i][0]));
		if (!strstr(error.message, cases[i][1]))
			fail_msg("'%s' lacks '%s'", error.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_key),
		cmocka_unit_test(empty_values_are_no_settings),
		cmocka_unit_test(errors_give_the_line_and_the_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
