/* State files, and manifests on a real directory. */
#include "base/filesystem_time.h"
#include "step/state.h"
#include "unit.h"

static struct dependency record_dependency(enum dependency_kind kind, const char *name)
{
	struct dependency dependency = {.kind = kind, .path = in_scratch(name), .program = "tool"};

	dependency.stat = dependency_get_stat(&dependency);
	dependency.digest = dependency_hash(&dependency, &(struct path_filter){0});
	return dependency;
}

static const char *check_dependency(struct dependency *dependency, int64_t verified_ns)
{
	return manifest_check_dependency(&(struct manifest){verified_ns}, dependency,
	                                 dependency_get_stat(dependency));
}

static struct step_state create_state(void)
{
	struct step_state state = {.command = "command",
	                           .working_directory = "/",
	                           .state_directory = "/.truedep",
	                           .reason = "reason",
	                           .dirty_reason = "a long reason",
	                           .was_skipped = true,
	                           .manifest.verified_ns = 7};

	write_file("in", "text");
	vector_push(&arena, &state.manifest.filter.outputs, "/out");
	vector_push(&arena, &state.manifest.filter.ignored, "/glob/**");
	vector_push(&arena, &state.manifest.dependencies,
	            record_dependency(DEPENDENCY_CONTENT, "in"));
	vector_push(&arena, &state.manifest.outputs, (struct output){.path = "/out", .digest = 5});
	vector_push(&arena, &state.entries,
	            (struct depfile_entry){.path = "/in", .name = "../in", .mtime_ns = 9});
	return state;
}

TEST(state_survives_saving_and_a_shorter_overwrite)
{
	struct step_state saved = create_state(), loaded;

	assert_true(state_save(&saved, "file", &error));
	saved.dirty_reason = NULL;
	assert_true(state_overwrite(&saved, "file", &error));
	assert_true(state_load(&arena, "file", &loaded));
	assert_null(loaded.dirty_reason);
	assert_true(loaded.was_skipped);
	assert_int_equal(loaded.manifest.verified_ns, 7);
	assert_string_equal(loaded.manifest.filter.ignored.items[0], "/glob/**");
	assert_int_equal(manifest_find_output(&loaded.manifest, "/out")->digest, 5);
	assert_string_equal(loaded.entries.items[0].name, "../in");
	assert_int_equal(loaded.entries.items[0].mtime_ns, 9);
	assert_null(check_dependency(loaded.manifest.dependencies.items, 0));
}

TEST(truncated_or_corrupt_state_is_rejected)
{
	struct step_state saved = create_state(), loaded;
	size_t size;

	assert_true(state_save(&saved, "file", &error));

	char *bytes = file_read(&arena, "file", 1 << 20, &size);

	for (size_t i = 0; i < size; i++) {
		assert_false(state_parse(&arena, bytes, i, &loaded));
		bytes[i] ^= 1;
		assert_false(state_parse(&arena, bytes, size, &loaded));
		bytes[i] ^= 1;
	}
	assert_true(state_parse(&arena, bytes, size, &loaded));
}

TEST(digest_is_compared_for_a_file_from_the_same_clock_tick)
{
	write_file("in", "old");

	struct dependency input = record_dependency(DEPENDENCY_CONTENT, "in");

	/* As if it had been rewritten with no change to its timestamps. */
	write_file("in", "new");
	input.stat = dependency_get_stat(&input);
	assert_string_equal(check_dependency(&input, input.stat.ctime_ns), "changed");
	assert_null(check_dependency(&input, INT64_MAX));
}

TEST(whole_second_timestamps_may_be_rounded_down)
{
	const int64_t second_ns = 1000000000;

	assert_true(filesystem_time_may_follow(10 * second_ns, 11 * second_ns + 5));
	assert_false(filesystem_time_may_follow(10 * second_ns + 1, 11 * second_ns));
}

TEST(listing_ignores_order_and_excluded_names)
{
	write_file("d/a", "");

	struct dependency listing = record_dependency(DEPENDENCY_LISTING, "d");

	write_file("d/__pycache__/x", "");
	write_file("d/a", "saved again");
	assert_null(check_dependency(&listing, 0));
	write_file("d/b", "");
	assert_string_equal(check_dependency(&listing, 0), "has other entries");
}

TEST(stat_batch_agrees_with_single_stats)
{
	static const char *const directories[] = {"d", "d/sub", "d/link", "missing", "d/0"};
	static const char *const top_level_paths[] = {"/", "/tmp", "/dev", "/etc", "/usr", "/"};
	VECTOR(struct dependency) list = {0};

	assert_false(mkdir("d", 0777) || mkdir("d/sub", 0777) || symlink("sub", "d/link"));
	for (int i = 0; i < 40; i++) {
		write_file(arena_printf(&arena, "d/%d", i), "");
		assert_false(symlink("../0", arena_printf(&arena, "d/sub/%d", i)));
	}
	for (size_t i = 0; i < COUNT(top_level_paths); i++)
		vector_push(&arena, &list, (struct dependency){.path = top_level_paths[i]});
	for (size_t i = 0; i < 50000; i++) {
		const char *directory = directories[i * i / 100000 % COUNT(directories)];

		vector_push(&arena, &list,
		            (struct dependency){.path = in_scratch(arena_printf(&arena, "%s/%zu",
		                                                                directory, i % 47)),
		                                .kind = i % 3 ? DEPENDENCY_CONTENT
		                                              : DEPENDENCY_DECLARED});
	}

	struct stat_batch batch = dependency_start_stat_batch(&arena, list.items, list.count);
	size_t present_count = 0;

	vector_each (dependency, &list) {
		struct file_stat expected = dependency_get_stat(dependency),
				 actual = stat_batch_get_next(&batch);

		assert_true(actual.inode == expected.inode && actual.mode == expected.mode);
		present_count += actual.mode != 0;
	}
	assert_true(present_count > list.count / 4 && present_count < list.count * 3 / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(state_survives_saving_and_a_shorter_overwrite),
		IN_SCRATCH(truncated_or_corrupt_state_is_rejected),
		IN_SCRATCH(digest_is_compared_for_a_file_from_the_same_clock_tick),
		cmocka_unit_test(whole_second_timestamps_may_be_rounded_down),
		IN_SCRATCH(listing_ignores_order_and_excluded_names),
		IN_SCRATCH(stat_batch_agrees_with_single_stats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
