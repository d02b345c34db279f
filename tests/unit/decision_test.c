/*
 * The skip decision, over a file system in memory. This file defines file_stat_get_at() and
 * content_hash(), so the linker does not take them from the product.
 */
#include "deps/content.h"
#include "step/decision.h"
#include "unit.h"

/* Not whole seconds, which would be treated as rounded. */
enum {
	INPUT_NS = 101,
	OUTPUT_NS = 201,
	VERIFIED_NS = 202,
	LATER_NS = 301
};

struct memory_file {
	const char *path;
	uint64_t mode;
	int64_t mtime_ns;
	uint64_t digest;
};

#define REGULAR (S_IFREG | 0644)

static const struct memory_file recorded_files[] = {
	{"/m/read", REGULAR, INPUT_NS, 1},
	{"/m/stat", REGULAR, INPUT_NS, 2},
	{"/m/declared", REGULAR, INPUT_NS, 3},
	{"/m/link", S_IFLNK, INPUT_NS, 4},
	{"/m/side", REGULAR, INPUT_NS, 5},
	{"/m/out", REGULAR, OUTPUT_NS, 6},
	{"/m", S_IFDIR, INPUT_NS},
	{"/usr/lib/m", REGULAR, INPUT_NS, 7},
	{"/m/stamp", REGULAR, 1},
};

/* Replaces the recorded file with the same path. A mode of 0 deletes it. */
static struct memory_file changed_file;

static struct memory_file find_file(const char *path)
{
	if (changed_file.path && !strcmp(path, changed_file.path))
		return changed_file;
	for (size_t i = 0; i < COUNT(recorded_files); i++)
		if (!strcmp(path, recorded_files[i].path))
			return recorded_files[i];
	return (struct memory_file){0};
}

struct file_stat file_stat_get_at(int directory_fd, const char *path, bool follows_symlink)
{
	const struct memory_file file = find_file(path);

	(void)directory_fd, (void)follows_symlink;
	return (struct file_stat){
		.mode = file.mode, .mtime_ns = file.mtime_ns, .ctime_ns = file.mtime_ns};
}

uint64_t content_hash(const char *path, const struct file_stat *status)
{
	(void)status;
	return find_file(path).digest;
}

static void add_dependency(struct step_state *state, enum dependency_kind kind, const char *path)
{
	struct dependency dependency = {.kind = kind, .path = path, .stat = file_stat_get(path)};

	dependency.digest = dependency_hash(&dependency, &state->manifest.filter);
	vector_push(&arena, &state->manifest.dependencies, dependency);
}

static void add_entry(struct step_state *state, enum entry_kind kind, const char *path)
{
	vector_push(&arena, &state->entries,
	            (struct depfile_entry){
			    .kind = kind, .mtime_ns = INPUT_NS, .path = path, .name = path});
}

static void record_run(struct step_state *state)
{
	changed_file.path = NULL;
	*state = (struct step_state){.command = "generate $NAMED",
	                             .dirty_from_ns = OUTPUT_NS,
	                             .manifest.verified_ns = VERIFIED_NS};
	add_dependency(state, DEPENDENCY_CONTENT, "/m/read");
	add_dependency(state, DEPENDENCY_CONTENT, "/usr/lib/m");
	add_dependency(state, DEPENDENCY_METADATA, "/m/stat");
	add_dependency(state, DEPENDENCY_ABSENT, "/m/absent");
	add_dependency(state, DEPENDENCY_SYMLINK, "/m/link");
	add_dependency(state, DEPENDENCY_UNDECLARED_OUTPUT, "/m/side");
	add_dependency(state, DEPENDENCY_DECLARED, "/m/declared");
	vector_push(
		&arena, &state->manifest.outputs,
		(struct output){.path = "/m/out", .stat = file_stat_get("/m/out"), .digest = 6});
	add_entry(state, ENTRY_FILE, "/m/read");
	add_entry(state, ENTRY_DIRECTORY, "/m");
}

#define TOUCHED \
	{ \
		"/m/read", REGULAR, LATER_NS, 1 \
	}

static const struct decision_case {
	const char *name;
	enum verdict expected;
	const char *expected_detail;
	struct memory_file change;
	struct step_options options;
	const char *variable, *prerequisite, *dirty_reason, *unskippable_reason;
	uint64_t command_hash;
	bool is_other_user, has_no_state, has_piped_stdin, is_traced, changed_during_run;
} cases[] = {
	{"touched input", SKIP_TOUCHED, "/m/read", TOUCHED},
	{"older input with the same bytes", SKIP_TOUCHED, "/m/read", {"/m/read", REGULAR, 1, 1}},
	{"touched directory", SKIP_TOUCHED, "/m", {"/m", S_IFDIR, LATER_NS}},
	{"recorded prerequisite", SKIP_TOUCHED, "/m/read", TOUCHED, .prerequisite = "/m/declared"},
	{"make -k", SKIP_TOUCHED, "/m/read", TOUCHED, .variable = "MAKEFLAGS=k -- B=1"},
	{"output older than an input under make",
         SKIP_TOUCHED,
         "/m/read",
         {"/m/out", REGULAR, 1, 6},
         {.format = DEPFILE_MAKE}},
	{"output older than an input with restat",
         RUN_UNEXPLAINED,
         NULL,
         {"/m/out", REGULAR, 1, 6},
         {.restat = true}},
	{"always checked", SKIP_UNCHANGED, .options.always_check = true},
	{"no change", RUN_UNEXPLAINED},
	{"edited input",
         RUN_MANIFEST_CHANGED,
         "/m/read changed",
         {"/m/read", REGULAR, LATER_NS, 9}},
	{"older input with other bytes",
         RUN_MANIFEST_CHANGED,
         "/m/read changed",
         {"/m/read", REGULAR, 1, 9}},
	{"deleted input", RUN_MANIFEST_CHANGED, "/m/read is missing", {"/m/read"}},
	{"chmod",
         RUN_MANIFEST_CHANGED,
         "/m/read has other permissions",
         {"/m/read", S_IFREG, INPUT_NS, 1}},
	{"input replaced by a directory",
         RUN_MANIFEST_CHANGED,
         "/m/read is another kind of file",
         {"/m/read", S_IFDIR}},
	{"touched system file",
         RUN_MANIFEST_CHANGED,
         "/usr/lib/m changed",
         {"/usr/lib/m", REGULAR, LATER_NS, 7}},
	{"touched metadata",
         RUN_MANIFEST_CHANGED,
         "/m/stat has another timestamp",
         {"/m/stat", REGULAR, LATER_NS, 2}},
	{"touched declared input",
         RUN_MANIFEST_CHANGED,
         "/m/declared has another timestamp",
         {"/m/declared", REGULAR, LATER_NS, 3}},
	{"new file", RUN_MANIFEST_CHANGED, "/m/absent appeared", {"/m/absent", REGULAR}},
	{"retargeted symlink",
         RUN_MANIFEST_CHANGED,
         "/m/link points elsewhere",
         {"/m/link", S_IFLNK, LATER_NS, 9}},
	{"deleted undeclared output", RUN_MANIFEST_CHANGED, "/m/side is missing", {"/m/side"}},
	{"deleted output", RUN_MANIFEST_CHANGED, "/m/out is missing", {"/m/out"}},
	{"edited output", RUN_MANIFEST_CHANGED, "/m/out changed", {"/m/out", REGULAR, LATER_NS, 9}},
	{"invalidated output",
         RUN_MANIFEST_CHANGED,
         "/m/out was invalidated",
         {"/m/out", REGULAR, FILE_INVALIDATED_MTIME_NS, 6}},
	{"change during the run", RUN_MANIFEST_CHANGED, "/m/read changed during the last run",
         .changed_during_run = true},
	{"--force", RUN_FORCED, NULL, TOUCHED, {.force = true}},
	{"no state", RUN_NO_STATE, NULL, TOUCHED, .has_no_state = true},
	{"failed run", RUN_DIRTY, "it failed", TOUCHED, .dirty_reason = "it failed"},
	{"server", RUN_UNSKIPPABLE, "a server", TOUCHED, .unskippable_reason = "a server"},
	{"piped stdin", RUN_PIPED_INPUT, NULL, TOUCHED, .has_piped_stdin = true},
	{"new command", RUN_COMMAND_CHANGED, NULL, TOUCHED, .command_hash = 1},
	{"new variable after a touch", RUN_VARIABLE_CHANGED, "OTHER", TOUCHED,
         .variable = "OTHER=1"},
	{"CI variable after a touch", SKIP_TOUCHED, "/m/read", TOUCHED, .variable = "CI_JOB_ID=1"},
	{"new variable and a touched directory",
         SKIP_TOUCHED,
         "/m",
         {"/m", S_IFDIR, LATER_NS},
         .variable = "OTHER=1"},
	{"variable in the command line",
         RUN_VARIABLE_CHANGED,
         "NAMED",
         {"/m/stamp"},
         .variable = "NAMED=1"},
	{"variable of another user", SKIP_TOUCHED, "/m/read", TOUCHED, .variable = "NAMED=1",
         .is_other_user = true},
	{"removed stamp", SKIP_UNCHANGED, NULL, {"/m/stamp"}},
	{"make -B", RUN_ALWAYS_MAKE, NULL, TOUCHED, .variable = "MAKEFLAGS=kB -j2"},
	{"nested trace", RUN_NESTED, NULL, TOUCHED, .is_traced = true},
	{"new prerequisite", RUN_NEW_PREREQUISITE, "/m/stat", TOUCHED, .prerequisite = "/m/stat"},
	{"phony prerequisite", RUN_MISSING_PREREQUISITE, "/m/phony", TOUCHED,
         .prerequisite = "/m/phony"},
};

static void check_case(void **context)
{
	const struct decision_case *row = *context;
	char *const environment[] = {(char *)row->variable, NULL};
	struct step_request request = {
		.caller = {.environment = environment,
	                   .is_traced = row->is_traced,
	                   .inherited.has_piped_input = row->has_piped_stdin}};
	struct step_plan plan = {.request = &request,
	                         .options = row->options,
	                         .command_hash = row->command_hash,
	                         .is_other_user = row->is_other_user,
	                         .stamp_path = "/m/stamp"};

	vector_push(&arena, &plan.outputs, "/m/out");
	if (row->prerequisite)
		vector_push(&arena, &request.prerequisites, row->prerequisite);
	record_run(&plan.last);
	plan.last.command = row->has_no_state ? NULL : plan.last.command;
	plan.last.dirty_reason = row->dirty_reason;
	plan.last.unskippable_reason = row->unskippable_reason;
	plan.last.manifest.dependencies.items[0].changed_during_run = row->changed_during_run;
	changed_file = row->change;

	const struct decision decision = decide_step(&arena, &plan);

	assert_int_equal(decision.verdict, row->expected);
	assert_string_equal(decision.change ? decision_describe(&arena, decision) : decision.subject ?: "", row->expected_detail ?: "");
	assert_true(*decision_describe(&arena, decision));
	if (decision.verdict >= SKIP_TOUCHED)
		vector_each (entry, &plan.last.entries)
			assert_int_equal(entry->mtime_ns, find_file(entry->path).mtime_ns);
}

int main(void)
{
	return RUN_TABLE(cases, check_case);
}
