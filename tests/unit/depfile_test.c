#include "depfile/build_path.h"
#include "depfile/depfile.h"
#include "unit.h"

static const char *write_depfile(enum depfile_format format, const char *name, bool is_dirty)
{
	struct depfile depfile = {.format = format,
	                          .target = "o t",
	                          .is_dirty = is_dirty,
	                          .stamp_name = name ? NULL : "stamp",
	                          .state_directory = in_scratch("state"),
	                          .state_directory_name = "state"};

	if (name)
		vector_push(&arena, &depfile.entries,
		            (struct depfile_entry){.name = name, .path = in_scratch(name)});
	assert_true(depfile_write(&depfile, "depfile", &error));
	return read_file("depfile");
}

TEST(names_are_escaped_for_ninja)
{
	assert_string_equal(write_depfile(DEPFILE_NINJA, "a b#$=(", false),
	                    "o\\ t: \\\n a\\ b\\#$$=(\n");
}

TEST(the_list_is_never_empty)
{
	assert_string_equal(write_depfile(DEPFILE_CMAKE, NULL, true),
	                    "o\\ t: \\\n state/always-dirty\n");
	assert_string_equal(write_depfile(DEPFILE_NINJA, NULL, false), "o\\ t: \\\n state/stamp\n");
}

TEST(symlink_replaces_a_directory_that_cannot_be_escaped)
{
	write_file("a;b/plain", "found");

	const char *word = strstr(write_depfile(DEPFILE_CMAKE, "a;b/plain", false), "state/links/");

	assert_non_null(word);
	assert_string_equal(strrchr(word, '/'), "/plain\n");
	assert_string_equal(read_file(arena_copy(&arena, word, strlen(word) - 1)), "found");
}

TEST(generated_inputs_are_named_like_the_target)
{
	write_file("real/gen/h", "");
	assert_int_equal(symlink("real", "logical"), 0);

	const char *real = in_scratch("real"), *out = in_scratch("real/out");
	struct access input = {in_scratch("real/gen/h"), .has_relative_path = true};
	struct path_style relative = {real, real},
			  absolute = {real, real, .requires_absolute = true};

	build_path_detect_style(&arena, &relative, "out", out);
	build_path_detect_style(&arena, &absolute, in_scratch("logical/out"), out);

	assert_string_equal(build_path_get_input_names(&arena, &relative, &input).items[0],
	                    "gen/h");
	assert_string_equal(build_path_get_input_names(&arena, &absolute, &input).items[0],
	                    in_scratch("logical/gen/h"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(names_are_escaped_for_ninja),
		IN_SCRATCH(the_list_is_never_empty),
		IN_SCRATCH(symlink_replaces_a_directory_that_cannot_be_escaped),
		IN_SCRATCH(generated_inputs_are_named_like_the_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
