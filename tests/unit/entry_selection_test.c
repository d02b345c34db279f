/* Which paths a depfile gets, for accesses in memory. The step runs in /m/p/build. */
#include "base/buffer.h"
#include "depfile/entry_selection.h"
#include "unit.h"

#include <dirent.h>

/* Both lists have words of the form KIND:PATH. */
static const struct selection_case {
	const char *name, *accesses, *expected;
	struct selection_request request;
	const char *expected_volatile_directory, *expected_volatile_path;
} cases[] = {
	{"checked build",
         "read:/m/p/src/a absent:/m/p/inc/a list:/m/p/src link:/m/p/l",
         "file:/m/p/src/a",
         {.has_check = true, .has_restat = true}},
	{"checked listing of the build directory",
         "list:/m/p/build",
         "",
         {.has_check = true, .build_directory = "/m/p/build"},
         .expected_volatile_path = "/m/p/build"},
	{"checked listing with an input",
         "list:/m/p/build read:/m/p/build/a",
         "file:/m/p/build/a",
         {.has_check = true, .build_directory = "/m/p/build"}},
	{"checked listing of fetched sources",
         "list:/m/p/build/_deps/x",
         "",
         {.has_check = true, .build_directory = "/m/p/build"}},
	{"checked temporary file",
         "create:/tmp/x/a",
         "",
         {.has_check = true},
         .expected_volatile_path = "/tmp/x/a"},
	{"source", "read:/m/p/src/a", "file:/m/p/src/a"},
	{"source with restat",
         "read:/m/p/src/x/a read:/m/p/src/x/b",
         "file:/m/p/src/x/a directory:/m/p/src/x directory:/m/p/src file:/m/p/src/x/b",
         {.has_restat = true}},
	{"system file", "read:/usr/lib/m/a", "file:/usr/lib/m/a directory:/usr/lib/m"},
	{"generated input",
         "read:/m/p/build/gen/a",
         "file:/m/p/build/gen/a",
         {.build_directory = "/m/p/build", .has_restat = true}},
	{"output of an earlier run", "own:/m/p/src/a", "file:/m/p/src/a", {.has_restat = true}},
	{"absent file", "absent:/m/p/inc/a absent:/m/p/inc/b", "directory:/m/p/inc"},
	{"absent file in the build directory",
         "absent:/m/p/build/x/a",
         "",
         {.build_directory = "/m/p/build"}},
	{"absent file in /tmp", "absent:/tmp/a", ""},
	{"absent file in the home directory",
         "absent:/m/home/.rc",
         "",
         {.user_directories = {"/m/home"}}},
	{"absent file beside in-source inputs", "read:/m/p/build/a absent:/m/p/build/b",
         "file:/m/p/build/a directory:/m/p/build", .expected_volatile_directory = "/m/p/build"},
	{"listing", "list:/m/p/src", "directory:/m/p/src"},
	{"ls -l in the build directory",
         "list:/m/p/build stat:/m/p/build/later",
         "",
         {.build_directory = "/m/p/build"}},
	{"metadata", "stat:/m/p/build/a", "file:/m/p/build/a"},
	{"symlink", "link:/m/p/src/l", "directory:/m/p/src"},
	{"directory above an input", "read:/m/p/src/a exists:/m/p/src", "file:/m/p/src/a"},
	{"lock file among the sources", "read:/m/p/src/a create:/m/p/src/lock",
         "file:/m/p/src/a file:/m/p/src/lock"},
	{"file created elsewhere", "read:/m/p/src/a create:/m/p/log/x", "file:/m/p/src/a"},
};

static struct access *create_access(const char *path, uint8_t uses)
{
	struct access *access = arena_new(&arena, struct access);

	*access = (struct access){.path = path, .uses = uses, .prior_uses = uses, .type = DT_REG};
	if (path[1])
		access->parent = create_access(path_get_directory(&arena, path), 0);
	return access;
}

static struct deps parse_accesses(const char *text, struct map *own_outputs)
{
	struct deps deps = {0};
	const struct {
		const char *name;
		accesses *list;
		uint8_t uses;
	} kinds[] = {
		{"read", &deps.inputs, USE_READ},
		{"own", &deps.inputs, USE_READ},
		{"stat", &deps.inputs, USE_STAT},
		{"absent", &deps.absent, USE_ABSENT},
		{"list", &deps.listings, USE_LIST},
		{"link", &deps.links, USE_READ},
		{"exists", &deps.directories, USE_STAT},
		{"create", &deps.undeclared_outputs, USE_ABSENT},
	};
	char *rest = arena_strdup(&arena, text);

	for (char *path; (path = strsep(&rest, " "));) {
		const char *name = strsep(&path, ":");

		for (size_t i = 0; i < COUNT(kinds); i++)
			if (!strcmp(name, kinds[i].name))
				vector_push(&arena, kinds[i].list,
				            create_access(path, kinds[i].uses));
		if (!strcmp(name, "own"))
			map_add(&arena, own_outputs, path);
	}
	return deps;
}

static void check_case(void **context)
{
	static const char *const kind_names[] = {"file", "directory"};
	const struct selection_case *row = *context;
	struct selection_request request = row->request;
	const struct deps deps = parse_accesses(row->accesses, &request.own_outputs);
	struct buffer actual = {.arena = &arena};

	request.working_directory = "/m/p/build";
	vector_push(&arena, &request.outputs, "/m/p/build/out");

	const struct selection selection = depfile_select_entries(&arena, &deps, &request);

	vector_each (selected, &selection.list)
		buffer_printf(&actual, "%s%s:%s", actual.length ? " " : "",
		              kind_names[selected->kind], selected->access->path);
	assert_string_equal(buffer_text(&actual), row->expected);
	if (row->expected_volatile_path)
		assert_non_null(map_get(&selection.volatile_paths, row->expected_volatile_path));
	else if (request.has_check)
		assert_int_equal(selection.volatile_paths.count, 0);
	assert_string_equal(selection.volatile_directory ?: "",
	                    row->expected_volatile_directory ?: "");
}

int main(void)
{
	return RUN_TABLE(cases, check_case);
}
