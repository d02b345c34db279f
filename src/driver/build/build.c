#include "driver/build/build.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/settings.h"
#include "driver/build/prepare.h"
#include "driver/build/recipe_log.h"
#include "driver/build/review.h"

enum {
	MAX_PASS_COUNT = 4
};

/* Returns only if the tool cannot be started. */
static struct step_result exec_tool(const char *program, const strings *command)
{
	execv(program, (char *const *)command->items);
	return step_result_from_errno(errno);
}

static struct step_result exec_without_truedep(const struct build_context *context,
                                               const struct error *error)
{
	log_message("building without truedep: %s", error->message);
	return exec_tool(context->tree.program, &context->request->command);
}

/* The variables of make's command line reach every recipe. */
static char *const *create_environment(struct arena *arena, const strings *assignments)
{
	strings result = {0};
	struct map names = {0};

	for (size_t i = assignments->count; i--;)
		vector_push(arena, &result, assignments->items[i]);
	for (char **variable = environ; *variable; variable++)
		vector_push(arena, &result, *variable);

	size_t kept_count = 0;

	vector_each (variable, &result)
		if (map_add(arena, &names, arena_copy(arena, *variable, strcspn(*variable, "="))))
			result.items[kept_count++] = *variable;
	result.count = kept_count;
	vector_push(arena, &result, NULL);
	return (char *const *)result.items;
}

static bool find_build(struct build_context *context, struct error *error)
{
	struct arena *arena = context->arena;
	struct tool_command *command = &context->command;
	struct build_tree *tree = &context->tree;
	const bool is_make = command->tool == TOOL_MAKE;
	const char *directory = path_real(arena, arena_printf(arena, "%s/.", command->directory));

	if (!directory)
		return error_system(error, "cannot build in %s", command->directory);
	tree->directory =
		is_make ? build_find_top_directory(arena, directory, &command->graph_arguments)
			: directory;
	tree->state_directory = path_join(arena, tree->directory, STATE_DIRECTORY_NAME);
	tree->manifest = is_make ? NULL : command->file ?: "build.ninja";
	context->build = build_describe(arena, tree->directory, is_make, tree->program,
	                                tree->directory == directory ? command->file : NULL);
	tree->source_directory = context->build.source_directory;
	tree->is_dedicated = context->build.is_dedicated;
	/* make has built-in rules, and reports a missing -f file itself. */
	return (is_make && (command->has_goals || command->file)) ||
	       !access(context->build.main_file, F_OK) ||
	       error_set(
		       error,
		       "%s has no %s; configure the project, and name its build directory with -C",
		       directory, tree->manifest ?: "Makefile");
}

static bool check_settings(const struct build_context *context, struct error *error)
{
	const struct build_tree *tree = &context->tree;
	struct settings settings;

	return settings_load(context->arena, tree->directory, &settings, error) &&
	       (settings.path || !tree->source_directory ||
	        settings_load(context->arena, tree->source_directory, &settings, error));
}

static struct review run_pass(struct build_context *context, const stale_steps *stale,
                              struct step_result *result)
{
	const struct pass_overrides overrides = prepare_invalidate(context, stale);
	struct review review = {0};
	bool was_interrupted = false;
	struct error error;
	struct pass pass;

	if (!pass_create(context->arena, &context->tree, &overrides, &pass, &error)) {
		*result = exec_without_truedep(context, &error);
		return review;
	}
	*result = pass_run_tool(context->arena, &pass, context->tree.program,
	                        &context->request->command, &was_interrupted);
	if (pass.shared->has_warning)
		build_set_warning(context, pass.shared->warning);
	if (!pass.shared->is_attached && !result->wait_status && context->tree.tool)
		build_set_warning(context, arena_printf(context->arena,
		                                        "cannot intercept the commands of %s, "
		                                        "which may be linked statically",
		                                        context->tree.program));
	if (context->tree.tool)
		review = review_pass(context, pass.shared, stale, result->wait_status,
		                     was_interrupted);
	pass_destroy(&pass);
	return review;
}

static bool is_same_race(const struct stale_step *a, const struct stale_step *b)
{
	return a && !strcmp(a->output, b->output) && !strcmp(a->changed_path, b->changed_path);
}

static struct step_result run_passes(struct build_context *context, stale_steps stale)
{
	const struct stale_step *last_race = NULL;
	struct step_result result;

	for (int count = 1;; count++) {
		const struct review review = run_pass(context, &stale, &result);
		const bool is_last =
			count == MAX_PASS_COUNT ||
			(review.race ? is_same_race(last_race, review.race) : !review.needs_pass);

		if (review.race)
			log_message("%s uses %s, which the build made after it; %s",
			            review.race->output, review.race->changed_path,
			            is_last ? "it stays stale until that is a declared input"
			                    : "building again");
		if (is_last)
			return result;
		stale = review.steps;
		last_race = review.race;
		if (context->tree.tool == TOOL_NINJA)
			ninja_rules_open(context->arena, &context->tree, &context->rules);
	}
}

static struct step_result run_build(struct build_context *context)
{
	const struct build_tree *tree = &context->tree;
	struct error error;

	if (!tree->is_dry_run && (!file_make_git_ignored_directory(tree->state_directory) ||
	                          access(tree->state_directory, W_OK | X_OK))) {
		error_format(&error, true, "cannot write in %s", tree->state_directory);
		return exec_without_truedep(context, &error);
	}
	if (tree->tool == TOOL_MAKE && !tree->is_dry_run)
		recipe_log_make_directories(tree->state_directory);
	context->environment = create_environment(context->arena, &context->command.assignments);
	context->coverage = coverage_load(context->arena, tree->directory, tree->state_directory);
	if (tree->tool == TOOL_NINJA)
		ninja_rules_open(context->arena, tree, &context->rules);

	const struct step_result result = run_passes(context, prepare_check_and_learn(context));

	if (context->learn_warning && result.wait_status)
		coverage_drop_keys(&context->coverage);
	else if (context->learn_warning)
		build_set_warning(context, context->learn_warning);
	if (!tree->is_dry_run)
		coverage_save(&context->coverage);
	if (context->warning)
		log_message("%s", context->warning);
	return result;
}

/* After `sudo make install`, the tree's owner could neither use nor remove the state directory. */
static bool is_first_use_under_sudo(const struct build_tree *tree)
{
	const char *user = getenv("SUDO_UID");

	return user && !file_is_own(tree->directory) &&
	       file_lstat(tree->directory).st_uid == strtoul(user, NULL, 10) &&
	       access(tree->state_directory, F_OK);
}

/* CMake's try_compile() builds once in a new directory. A build file on a pipe can be read once. */
static bool needs_truedep(const struct build_context *context)
{
	const char *directory = context->tree.directory;

	return (!context->command.file ||
	        S_ISREG(file_stat_get_target(context->build.main_file).mode)) &&
	       !strstr(directory, "/CMakeFiles/CMakeScratch/") &&
	       !strstr(directory, "/CMakeFiles/CMakeTmp") &&
	       !is_first_use_under_sudo(&context->tree);
}

static bool start_tool(struct build_context *context, struct step_result *result,
                       struct error *error)
{
	const struct build_request *request = context->request;
	const bool builds = context->command.mode != MODE_OTHER;
	/* A tool that was not named after `truedep build` reports a missing build itself. */
	const bool reports_missing_build = builds && !request->is_implicit && !request->program;
	struct error ignored;

	if (builds && find_build(context, reports_missing_build ? error : &ignored)) {
		if (!check_settings(context, error))
			return false;
		*result = needs_truedep(context)
		                  ? run_build(context)
		                  : exec_tool(context->tree.program, &request->command);
	} else if (reports_missing_build) {
		return false;
	} else {
		*result = exec_tool(context->tree.program, &request->command);
	}
	return true;
}

bool build_run(struct arena *arena, const struct build_request *request, struct step_result *result,
               struct error *error)
{
	const strings *words = &request->command;
	const char *program = request->program ?: tool_command_find_program(arena, words->items[0]);
	const struct build_pass *outer_pass = build_pass_attach(getenv(BUILD_PASS_VARIABLE));
	struct build_context context = {
		arena, request,
		tool_command_parse(arena, program ?: words->items[0], words, environ)};

	if (!context.command.tool && !tool_command_starts_tool(words))
		return error_set(error,
		                 "'%s' is no known build tool; use ninja, make, cmake --build or "
		                 "meson compile",
		                 words->items[0]);
	/* Through a link, the tool shim or the outer trace may already cover this tool. */
	if (!program || (request->is_implicit && (outer_pass || trace_is_nested()))) {
		*result = program ? exec_tool(program, words) : step_result_from_errno(ENOENT);
		return true;
	}
	if (outer_pass)
		pass_leave_environment(arena, outer_pass);
	context.tree = (struct build_tree){
		.tool = context.command.tool,
		.program = path_join(arena, path_get_cwd(arena) ?: ".", program),
		.started_ns = clock_get_ns(CLOCK_REALTIME_COARSE),
		.traces_all = request->traces_all,
		.is_dry_run = context.command.mode == MODE_DRY_RUN};
	if (context.tree.tool)
		return start_tool(&context, result, error);
	/* The tool shim starts another `truedep build` for the tool that this command runs. */
	*result = run_passes(&context, (stale_steps){0});
	return true;
}
