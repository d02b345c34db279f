/* From events to dependencies: the replay and the rules, on a real directory. */
#include "base/atomic_file.h"
#include "base/buffer.h"
#include "deps/classify.h"
#include "trace/replay.h"
#include "unit.h"

static struct trace trace;
static struct replay replay;
static struct deps deps;

static void start_trace(void)
{
	static const struct trace_request request;
	static struct log_header header;
	static struct event_log_reader event_log_reader = {{&header}};

	trace = (struct trace){.started = clock_get_ns(CLOCK_REALTIME_COARSE)};
	replay_start(&replay, &arena, &event_log_reader, &request, &trace);
}

static void add_event(enum event_kind kind, const char *name, const char *other)
{
	bool follows = kind < EVENT_DELETE;

	if (other && kind != EVENT_SYMLINK)
		other = in_scratch(other);
	replay_event(&replay, &(struct event){kind, follows ? 0 : EVENT_NOFOLLOW, 0, "tool",
	                                      in_scratch(name), other});
}

static void classify_trace(void)
{
	struct path_filter filter = {0};

	vector_push(&arena, &filter.outputs, in_scratch("out"));
	vector_push(&arena, &filter.ignored, path_filter_resolve_glob(&arena, scratch, "**/*.log"));
	trace.accesses = access_tree_finish(&replay.tree);
	deps_classify(&arena, &trace, &filter, &deps);
}

static const char *format_names(const accesses *list)
{
	struct buffer text = {.arena = &arena};

	vector_each (access, list)
		buffer_printf(&text, "%s%s", text.length ? " " : "",
		              path_below((*access)->path, scratch));
	return buffer_text(&text);
}

TEST(only_what_was_there_before_is_an_input)
{
	static const char *const files[] = {"in",   "looked", "rewritten", "overwritten",
	                                    "made", "out",    "a.log"};

	start_trace();
	for (size_t i = 0; i < COUNT(files); i++)
		write_file(files[i], "");
	add_event(EVENT_READ, "in", NULL);
	add_event(EVENT_STAT, "looked", NULL);
	add_event(EVENT_READ, "rewritten", NULL);
	add_event(EVENT_CREATE, "temporary", NULL);
	add_event(EVENT_RENAME, "temporary", "rewritten");
	add_event(EVENT_STAT, "overwritten", NULL);
	add_event(EVENT_CREATE, "overwritten", NULL);
	add_event(EVENT_CREATE, "made", NULL);
	add_event(EVENT_READ, "made", NULL);
	add_event(EVENT_READ, "out", NULL);
	add_event(EVENT_READ, "a.log", NULL);
	add_event(EVENT_READ, "/proc/self/status", NULL);
	add_event(EVENT_READ, "/dev/null", NULL);
	add_event(EVENT_READ, "/etc/ld.so.cache", NULL);
	classify_trace();
	assert_string_equal(format_names(&deps.inputs), "in looked rewritten");
	assert_string_equal(format_names(&deps.undeclared_outputs), "overwritten made");
	assert_string_equal(format_names(&deps.absent), "");
}

TEST(a_change_that_failed_hides_no_read)
{
	write_file("protected", "");
	start_trace();
	replay.tree.started = INT64_MAX;
	add_event(EVENT_CREATE, "protected", NULL);
	add_event(EVENT_READ, "protected", NULL);
	classify_trace();
	assert_string_equal(format_names(&deps.inputs), "protected");
}

TEST(the_trace_discards_failed_changes_before_classification)
{
	write_file("directory/file", "");
	start_trace();
	replay.tree.started = INT64_MAX;
	add_event(EVENT_MODIFY, "directory/file", NULL);
	add_event(EVENT_DELETE, "directory", NULL);

	const accesses list = access_tree_finish(&replay.tree);

	assert_string_equal(format_names(&list), "directory/file directory");
	assert_int_equal(list.items[0]->uses, 0);
	assert_int_equal(list.items[0]->noop_uses, USE_WRITE);
	assert_int_equal(list.items[1]->uses, USE_STAT);
	assert_false(list.items[1]->replaced);
}

TEST(an_absence_is_that_of_the_first_missing_component)
{
	write_file("directory/file", "");
	start_trace();
	add_event(EVENT_ABSENT, "directory/no/deeper/a", NULL);
	add_event(EVENT_ABSENT, "directory/no/b", NULL);
	add_event(EVENT_ABSENT, "gone/../directory/file", NULL);
	add_event(EVENT_ABSENT, "directory/file/below", NULL);
	classify_trace();
	assert_string_equal(format_names(&deps.absent), "directory/no gone");
	assert_string_equal(deps.absent.items[0]->program, "tool");
	assert_string_equal(format_names(&deps.inputs), "directory/file");
}

TEST(links_are_followed_as_they_were_at_the_time)
{
	write_file("a/in", "");
	write_file("b/in", "");
	assert_int_equal(symlink("b", "lasting") || symlink("loop", "loop"), 0);
	start_trace();
	add_event(EVENT_SYMLINK, "passing", "a");
	add_event(EVENT_READ, "passing/in", NULL);
	add_event(EVENT_DELETE, "passing", NULL);
	add_event(EVENT_SYMLINK, "passing", "lasting");
	add_event(EVENT_READ, "passing/in", NULL);
	add_event(EVENT_DELETE, "passing", NULL);
	add_event(EVENT_STAT, "loop", NULL);
	classify_trace();
	assert_string_equal(format_names(&deps.inputs), "a/in b/in");
	assert_string_equal(format_names(&deps.links), "lasting loop");
}

TEST(a_renamed_directory_takes_its_files_along)
{
	write_file("sources/in", "");
	start_trace();
	write_file("final/sub/made", "");
	add_event(EVENT_MKDIR, "draft", NULL);
	add_event(EVENT_MKDIR, "draft/sub", NULL);
	add_event(EVENT_CREATE, "draft/sub/made", NULL);
	add_event(EVENT_RENAME, "draft", "final");
	add_event(EVENT_READ, "final/sub/made", NULL);
	add_event(EVENT_RENAME, "sources", "aside");
	add_event(EVENT_READ, "aside/in", NULL);
	add_event(EVENT_RENAME, "aside", "sources");
	classify_trace();
	assert_string_equal(format_names(&deps.inputs), "sources/in");
	assert_non_null(
		strstr(format_names(&deps.undeclared_outputs), "final/sub final/sub/made final"));
}

TEST(bytecode_stands_for_its_source)
{
	write_file("m.py", "");
	write_file("__pycache__/m.cpython-311.pyc", "");
	start_trace();
	add_event(EVENT_STAT, "m.py", NULL);
	add_event(EVENT_READ, "__pycache__/m.cpython-311.pyc", NULL);
	classify_trace();
	assert_string_equal(format_names(&deps.inputs), "m.py");
	assert_true(deps_was_read(deps.inputs.items[0]));
}

TEST(bytecode_does_not_make_a_generated_source_an_input)
{
	start_trace();
	write_file("m.py", "");
	write_file("__pycache__/m.cpython-311.pyc", "");
	add_event(EVENT_CREATE, "m.py", NULL);
	add_event(EVENT_READ, "__pycache__/m.cpython-311.pyc", NULL);
	classify_trace();
	assert_string_equal(format_names(&deps.undeclared_outputs), "m.py");
}

TEST(projects_may_live_almost_anywhere)
{
	static const char *const paths[] = {"/tmp/a",
	                                    "/dev/shm/a",
	                                    "/run/media/a",
	                                    "/usr/src/app/a",
	                                    "/home/u/.cache/bazel/a",
	                                    "/share/a",
	                                    "/system/a",
	                                    "/opt/a"};

	for (size_t i = 0; i < COUNT(paths); i++) {
		assert_false(path_filter_excludes(&(struct path_filter){0}, paths[i]));
		assert_false(path_is_system(paths[i]));
	}
	assert_true(path_is_system("/usr/local/include/a.h"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(only_what_was_there_before_is_an_input),
		IN_SCRATCH(a_change_that_failed_hides_no_read),
		IN_SCRATCH(the_trace_discards_failed_changes_before_classification),
		IN_SCRATCH(an_absence_is_that_of_the_first_missing_component),
		IN_SCRATCH(links_are_followed_as_they_were_at_the_time),
		IN_SCRATCH(a_renamed_directory_takes_its_files_along),
		IN_SCRATCH(bytecode_stands_for_its_source),
		IN_SCRATCH(bytecode_does_not_make_a_generated_source_an_input),
		cmocka_unit_test(projects_may_live_almost_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
