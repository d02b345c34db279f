#include "base/buffer.h"
#include "base/buffered_writer.h"
#include "base/map.h"
#include "base/text.h"
#include "unit.h"

TEST(normalizes_paths)
{
	static const char *const cases[][2] = {
		{"", "."},           {"/", "/"},
		{"//a//b/", "/a/b"}, {"a/./b/../c", "a/c"},
		{"/../a", "/a"},     {"../../a/..", "../.."},
		{"a/../..", ".."},   {"a/..", "."},
		{"/a/..", "/"},      {"..a/...", "..a/..."},
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(path_normalize(&arena, cases[i][0]), cases[i][1]);
}

TEST(zeroes_reused_arena_blocks)
{
	for (size_t size = 1; size < 1 << 18; size *= 3) {
		SCOPED_ARENA(first);
		SCOPED_ARENA(second);
		char *allocations[] = {arena_alloc(&first, size), arena_alloc(&second, size),
		                       arena_alloc(&first, size)};

		for (size_t i = 0; i < COUNT(allocations); i++) {
			assert_true(!*allocations[i] &&
			            !memcmp(allocations[i], allocations[i] + 1, size - 1));
			memset(allocations[i], 1, size);
		}
	}
}

TEST(computes_relative_paths)
{
	assert_string_equal(path_relative(&arena, "/a/b/c", "/a/d/e"), "../../b/c");
	assert_string_equal(path_relative(&arena, "/a", "/a"), ".");
	assert_string_equal(path_relative(&arena, "/a", "/"), "a");
	assert_string_equal(path_relative(&arena, "/", "/a/b"), "../..");
	assert_string_equal(path_relative(&arena, "/ab/c", "/a"), "../ab/c");
	assert_string_equal(path_below("/a/b", "/a"), "b");
	assert_null(path_below("/ab", "/a"));
}

TEST(matches_globs)
{
	assert_true(path_matches("/s/**/*.log", "/s/a.log"));
	assert_true(path_matches("/s/**/*.log", "/s/d/e/.b.log"));
	assert_true(path_matches("/**/a/**/b", "/x/a/a/y/b"));
	assert_true(path_matches("/s/[ab]?/**", "/s/a1"));
	assert_true(path_matches(path_to_glob(&arena, "/a[1]*\\"), "/a[1]*\\"));
	assert_false(path_matches("/s/*.log", "/s/d/a.log"));
	assert_false(path_matches("/s/**/b", "/s/b/c"));
	assert_false(path_matches("/s/a/b", "/s/a"));
}

TEST(map_preserves_keys_on_resize)
{
	struct map map = {0};

	for (int i = 0; i < 5000; i++)
		assert_true(map_add(&arena, &map, arena_printf(&arena, "%d", i)));
	for (int i = 0; i < 5000; i++)
		assert_false(map_add(&arena, &map, arena_printf(&arena, "%d", i)));
	assert_string_equal(map_get_bytes(&map, "4321", 2), "43");
	assert_null(map_get(&map, "5000"));
}

TEST(escapes_and_quotes_text)
{
	json_t *valid = text_to_json("é\\"), *invalid = text_to_json("a\xff\\");

	assert_string_equal(text_escape_controls(&arena, "a\n\x1b[é"), "a\\x0a\\x1b[é");
	assert_string_equal(text_quote_for_shell(&arena, "it's"), "'it'\\''s'");
	assert_string_equal(text_quote_for_shell(&arena, ""), "''");
	assert_string_equal(json_string_value(valid), "é\\");
	assert_string_equal(json_string_value(invalid), "a\\xff\\x5c");
	json_decref(valid);
	json_decref(invalid);
}

TEST(replaces_files_atomically)
{
	struct atomic_file atomic_file;
	size_t size;

	write_file("new/directory/file", "old");
	assert_true(atomic_file_open(&arena, &atomic_file, "new/directory/file", &error));
	assert_true(file_write_all(atomic_file.fd, "newer", 5));
	assert_string_equal(read_file("new/directory/file"), "old");
	assert_true(atomic_file_commit(&atomic_file, &error));
	assert_string_equal(read_file("new/directory/file"), "newer");
	assert_null(file_read(&arena, "new/directory/file", 4, &size));
	assert_int_equal(errno, EFBIG);
	assert_int_equal(unlink("new/directory/file") || rmdir("new/directory"), 0);
}

static ino_t write_lines(size_t count, size_t modified_index)
{
	struct buffered_writer writer = {{&arena}, "file", &error};
	struct buffer expected = {.arena = &arena};
	struct stat status;
	size_t size;

	buffered_writer_keep_if_unchanged(&writer);
	for (size_t i = 0; i < count; i++) {
		buffer_printf(&writer.text, "%zu%c\n", i, i == modified_index ? '!' : '.');
		buffer_printf(&expected, "%zu%c\n", i, i == modified_index ? '!' : '.');
		buffered_writer_flush_if_full(&writer);
	}
	assert_true(buffered_writer_finish(&writer));
	assert_string_equal(file_read(&arena, "file", INT32_MAX, &size), buffer_text(&expected));
	assert_int_equal(stat("file", &status), 0);
	return status.st_ino;
}

TEST(buffered_writer_skips_unchanged_file)
{
	static const size_t cases[][2] = {
		{50000, 0}, {50000, 40000}, {50001, 40000}, {30000, 40000}, {3, 9}, {2, 9}, {0, 9}};
	ino_t old_inode = 0;

	for (size_t i = 0; i < COUNT(cases); i++) {
		ino_t inode = write_lines(cases[i][0], cases[i][1]);

		assert_true(inode != old_inode);
		assert_true(write_lines(cases[i][0], cases[i][1]) == inode);
		old_inode = inode;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(normalizes_paths),
		cmocka_unit_test(zeroes_reused_arena_blocks),
		cmocka_unit_test(computes_relative_paths),
		IN_SCRATCH(buffered_writer_skips_unchanged_file),
		cmocka_unit_test(matches_globs),
		cmocka_unit_test(map_preserves_keys_on_resize),
		cmocka_unit_test(escapes_and_quotes_text),
		IN_SCRATCH(replaces_files_atomically),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
