#include "step/plan.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

/* Returns the out-of-source tree of CMake or Meson that contains `directory`, or NULL. */
static const char *find_build_directory(struct arena *arena, const char *directory)
{
	if (path_exists_in(arena, directory, "meson-private"))
		return directory;
	if (!path_exists_in(arena, directory, "CMakeFiles") ||
	    path_exists_in(arena, directory, "CMakeLists.txt"))
		return NULL;
	for (const char *top = directory; top[1]; top = path_get_directory(arena, top))
		if (path_exists_in(arena, top, "CMakeCache.txt"))
			return path_exists_in(arena, top, "CMakeLists.txt") ? directory : top;
	return NULL;
}

const char *plan_resolve_path(struct arena *arena, const struct step_plan *plan, const char *path)
{
	const char *joined = path_join(arena, plan->working_directory, path);

	return strchr(path, '/') || *path == '.' ? path_resolve_parent(arena, joined) : joined;
}

/* As with `>`, stdout goes to the target of a symlink. */
static void add_stdout_output(struct arena *arena, struct step_plan *plan)
{
	struct step_options *options = &plan->options;

	if (!strings_contain(&options->outputs, options->stdout_path))
		vector_push(arena, &options->outputs, options->stdout_path);
	if (path_read_link(arena, options->stdout_path) && !access(options->stdout_path, F_OK)) {
		options->stdout_path =
			path_resolve(arena, plan_resolve_path(arena, plan, options->stdout_path));
		vector_push(arena, &options->outputs, options->stdout_path);
	}
}

static bool resolve_outputs(struct arena *arena, struct step_plan *plan, struct error *error)
{
	struct step_options *options = &plan->options;
	const bool has_depfile = options->format != DEPFILE_NONE;

	if (options->stdout_path)
		add_stdout_output(arena, plan);
	if (!options->outputs.count)
		return error_set(error, "no output is declared; give -o FILE or --stdout FILE");
	if (has_depfile && strchr(options->outputs.items[0], '\n'))
		return error_set(error, "no depfile can name '%s', as it has a newline",
		                 options->outputs.items[0]);
	if (has_depfile && !options->depfile)
		options->depfile = arena_printf(arena, "%s.d",
		                                path_normalize(arena, options->outputs.items[0]));

	const char *depfile = has_depfile ? plan_resolve_path(arena, plan, options->depfile) : "";

	vector_each (output, &options->outputs) {
		const char *path = plan_resolve_path(arena, plan, *output);

		if (!strcmp(path, depfile))
			return error_set(error, "%s cannot be both an output and the depfile",
			                 *output);
		if (!strcmp(path_get_directory(arena, path), "/dev"))
			return error_set(error, "the output %s is a device; declare a file",
			                 *output);
		if (path_below(plan->working_directory, path))
			return error_set(
				error,
				"the output %s holds the working directory; declare a file in it",
				*output);
		vector_push(arena, &plan->outputs, path);
		vector_push(arena, &plan->filter.outputs, path);
	}
	if (has_depfile)
		vector_push(arena, &plan->filter.outputs, depfile);
	vector_each (input, &options->inputs)
		if (strings_contain(&plan->filter.outputs, plan_resolve_path(arena, plan, *input)))
			return error_set(error, "%s cannot be both an input and an output", *input);
	return true;
}

static const strings *get_identity(const struct step_request *request)
{
	return request->rule.recipe.count ? &request->rule.recipe : &request->command;
}

static bool apply_settings(struct arena *arena, struct step_plan *plan, struct error *error)
{
	const char *directories[] = {plan->working_directory, plan->request->source_directory};

	for (size_t i = 0; i < COUNT(directories) && !plan->settings.path; i++)
		if (directories[i] && !settings_load(arena, directories[i], &plan->settings, error))
			return false;

	const struct tool_settings tool =
		settings_for_command(arena, &plan->settings, get_identity(plan->request));

	plan->options.always_check |= tool.always_check;
	plan->options.shim_only |= tool.shim_only;
	plan->policy = tool.environment;
	plan->filter.ignored = tool.ignored;
	vector_each (glob, &plan->options.ignored)
		vector_push(arena, &plan->filter.ignored,
		            path_filter_resolve_option(arena, plan->working_directory, *glob));
	return true;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

static uint64_t hash_command(const struct step_plan *plan)
{
	const struct step_options *options = &plan->options;
	const char *texts[] = {TRUEDEP_VERSION, plan->working_directory, plan->build_directory,
	                       options->stdout_path};
	const strings *lists[] = {
		get_identity(plan->request), &options->outputs,
		&plan->filter.outputs,       &options->inputs,
		&plan->filter.ignored,       &plan->request->caller.inherited.files};
	uint64_t hash = options->format << 2 | options->shim_only << 1 | options->restat;

	for (size_t i = 0; i < COUNT(texts); i++)
		hash = hash_text(hash, texts[i]);
	for (size_t i = 0; i < COUNT(lists); i++) {
		vector_each (text, lists[i])
			hash = hash_text(hash, *text);
		hash = hash_text(hash, NULL);
	}
	return hash;
}

bool plan_resolve_request(struct arena *arena, const struct step_request *request,
                          struct step_plan *plan, struct error *error)
{
	const char *directory = request->caller.working_directory,
		   *given = request->options.build_directory;

	*plan = (struct step_plan){
		.request = request,
		.options = request->options,
		.working_directory = directory,
		.build_directory = given ? path_resolve(arena, path_join(arena, directory, given))
	                                 : find_build_directory(arena, directory),
	};
	if (given && !path_exists_in(arena, plan->build_directory, "."))
		return error_system(error, "cannot use the build directory %s", given);
	if (!resolve_outputs(arena, plan, error) || !apply_settings(arena, plan, error))
		return false;
	plan->path_style =
		(struct path_style){.working_directory = directory,
	                            .build_tree = plan->build_directory ?: directory,
	                            .requires_absolute = plan->options.format == DEPFILE_CMAKE};
	build_path_detect_style(arena, &plan->path_style, plan->options.outputs.items[0],
	                        plan->outputs.items[0]);
	plan->command_hash = hash_command(plan);

	plan->state_directory = path_join(arena, request->state_root ?: plan->path_style.build_tree,
	                                  STATE_DIRECTORY_NAME);
	plan->state_path = state_get_path(arena, plan->state_directory, plan->outputs.items[0]);
	plan->stamp_path = state_get_stamp_path(arena, plan->state_path);
	state_load(arena, request->continuation.last_state_path ?: plan->state_path, &plan->last);
	if (!file_make_git_ignored_directory(plan->state_directory))
		return error_system(error, "cannot create %s", plan->state_directory);
	plan->is_duplicate =
		request->build_started_ns && plan->last.started_ns >= request->build_started_ns;
	plan->is_other_user = !file_is_own(plan->state_directory);
	return true;
}

bool plan_is_always_checked(const struct step_plan *plan, const struct step_state *state)
{
	return plan->options.always_check ||
	       (!state->has_check && state->entries.count > DEPFILE_MAX_NINJA_ENTRIES);
}
