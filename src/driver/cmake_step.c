#include "driver/cmake_step.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "config/environment.h"
#include "driver/caller.h"
#include "driver/cmake_check.h"
#include "driver/cmake_outputs.h"
#include "driver/cmake_shell.h"
#include "driver/cmake_trigger.h"
#include "driver/exit_status.h"
#include "graph/shell.h"

#include <sys/file.h>
#include <sys/wait.h>

/* Every build rewrites these in CMakeFiles, and a command that searches the tree would read them.
 */
static const char *const bookkeeping_globs[] = {"*/compiler_depend.*", "Progress", "d", "truedep"};

static bool create_request(struct arena *arena, const struct cmake_rule *rule,
                           struct step_request *request, struct error *error)
{
	struct step_options *options = &request->options;

	*request = (struct step_request){.source_directory = rule->top_source,
	                                 .state_root = path_resolve(arena, rule->top_directory),
	                                 .has_check = rule->has_check,
	                                 .depfile_target = rule->target};
	*options = (struct step_options){.depfile = rule->depfile,
	                                 .build_directory = rule->build_directory,
	                                 .format = DEPFILE_CMAKE,
	                                 .restat = true};
	for (size_t i = 0; i < COUNT(bookkeeping_globs); i++)
		vector_push(arena, &options->ignored,
		            arena_printf(arena, "%s/**/CMakeFiles/%s",
		                         path_to_glob(arena, rule->top_directory),
		                         bookkeeping_globs[i]));
	if (rule->own_depfile)
		vector_push(arena, &options->ignored, path_to_glob(arena, rule->own_depfile));
	vector_each (output, &rule->outputs)
		vector_push(arena, &options->outputs, *output);
	/* Only ninja requires that byproducts are made. */
	if (!rule->trigger)
		vector_each (byproduct, &rule->byproducts)
			vector_push(arena, &options->outputs, *byproduct);
	return caller_describe(arena, request, error);
}

static bool can_be_traced(struct arena *arena, const struct cmake_rule *rule)
{
	const char *directory = path_resolve(arena, rule->working_directory);

	vector_each (output, &rule->outputs)
		if (path_below(directory, path_resolve_parent(arena, *output)))
			return false;
	return !rule->is_symbolic;
}

static bool is_up_to_date_for_plain_make(const struct cmake_rule *rule)
{
	const int64_t first_output_ns = cmake_get_mtime_ns(rule->outputs.items[0]);

	vector_each (output, &rule->outputs)
		if (!cmake_get_mtime_ns(*output))
			return false;
	vector_each (dependency, &rule->dependencies)
		if (!dependency->mtime_ns || dependency->mtime_ns > first_output_ns)
			return false;
	return true;
}

static void prepare_for_make(struct arena *arena, const struct cmake_rule *rule,
                             struct step_request *request)
{
	struct build_file makefile;

	request->caller.find_build_file = caller_find_cmake_makefile;
	if (rule->has_check)
		request->build_started_ns = cmake_check_get_time_ns(arena, request->state_root);
	if (is_up_to_date_for_plain_make(rule)) {
		vector_push(arena, &request->fallback_roots, path_resolve(arena, rule->top_source));
		vector_each (byproduct, &rule->byproducts)
			vector_push(arena, &request->fallback_roots,
			            path_resolve_parent(arena, *byproduct));
	}
	/* Without this file, CMake reads the target's depfiles again, and so drops deleted inputs.
	 */
	if (rule->keeps_old_entries && caller_find_cmake_makefile(arena, &makefile))
		unlink(arena_printf(arena, "%s/%s/compiler_depend.internal", makefile.directory,
		                    path_get_directory(arena, makefile.name)));
}

static strings read_own_depfile(struct arena *arena, void *snapshot)
{
	return cmake_rule_read_own_depfile(arena, ((const struct cmake_snapshot *)snapshot)->rule);
}

static bool run_traced(struct arena *arena, const struct cmake_rule *rule, strings command,
                       struct step_result *result, struct error *error)
{
	/* CMake's Makefiles copy a rule into each target that needs it, and may run the copies at
	 * once. */
	SCOPED_DESCRIPTOR lock = rule->trigger ? open(rule->path, O_RDONLY | O_CLOEXEC) : -1;

	if (lock >= 0)
		flock(lock, LOCK_EX);

	struct cmake_snapshot snapshot = cmake_take_snapshot(arena, rule);
	struct step_request request;

	if (!create_request(arena, rule, &request, error))
		return false;
	request.command = command;
	request.adjust_outputs = cmake_adjust_outputs;
	request.read_reported_inputs = read_own_depfile;
	request.context = &snapshot;
	vector_each (dependency, &rule->dependencies)
		vector_push(arena, &request.prerequisites, dependency->path);
	if (rule->trigger)
		prepare_for_make(arena, rule, &request);
	return run_step(arena, &request, result, error) &&
	       (result->wait_status || cmake_trigger_reset(rule, error));
}

/* CMake requires a depfile with an entry. The rule's own file is one that exists and is old. */
static bool write_untraced_depfile(struct arena *arena, const struct cmake_rule *rule,
                                   struct error *error)
{
	const char *directory = path_get_directory(arena, rule->path);
	struct depfile depfile = {.format = DEPFILE_CMAKE,
	                          .target = rule->target,
	                          .state_directory = directory,
	                          .state_directory_name = directory};
	strings paths = cmake_rule_read_own_depfile(arena, rule);

	vector_push(arena, &paths, rule->path);
	vector_each (path, &paths)
		vector_push(arena, &depfile.entries,
		            (struct depfile_entry){.path = *path, .name = *path});
	return depfile_write(&depfile, rule->depfile, error);
}

static int run_script(struct arena *arena, const struct cmake_rule *rule,
                      const struct cmake_script *script, struct error *error)
{
	const strings command = shell_make_argv(arena, script->shell, script->text);
	const bool is_traced = can_be_traced(arena, rule);
	struct step_result result;

	if (!is_traced)
		result = run_untraced(&command, environ);
	if (!(is_traced ? run_traced(arena, rule, command, &result, error)
	                : write_untraced_depfile(arena, rule, error)))
		return EXIT_OWN_FAILURE;
	/* The build tool shows the command behind the package's prefix, if at all. */
	if (WIFEXITED(result.wait_status) && result.wait_status)
		log_message("this command failed: %s", script->text);
	/* After a failure too, so that ninja gets the depfile that keeps the step dirty. */
	if (script->ninja_depfile &&
	    !cmake_rule_transform_depfile(arena, rule, script->ninja_depfile, error))
		return EXIT_OWN_FAILURE;
	return propagate_exit_status(result, script->shell, error);
}

int cmake_step_run(struct arena *arena, struct cmake_rule *rule, size_t line,
                   bool has_make_argument, struct error *error)
{
	struct cmake_script script;

	if (!rule->trigger) {
		if (!cmake_shell_read_all(arena, rule, &script, error))
			return EXIT_OWN_FAILURE;
		/* Under CMP0116 OLD, ninja reads the depfile as it is. */
		if (!script.ninja_depfile)
			rule->target =
				path_below(rule->target, rule->top_directory) ?: rule->target;
		return run_script(arena, rule, &script, error);
	}
	if (!cmake_shell_read_line(arena, rule, line, &script, error))
		return EXIT_OWN_FAILURE;
	/* A line that has $(MAKE) only to keep the jobserver must not run in a dry run. */
	if (environment_has_make_option(environ, MAKE_DRY_RUN_OPTIONS)) {
		const strings command = shell_make_argv(arena, script.shell, script.text);

		return has_make_argument ? 0
		                         : propagate_exit_status(run_untraced(&command, environ),
		                                                 script.shell, error);
	}
	if (!cmake_shell_join_lines(arena, rule, line, &script, error))
		return EXIT_OWN_FAILURE;
	return script.text ? run_script(arena, rule, &script, error) : 0;
}

static bool is_triggered(struct arena *arena, const struct cmake_rule *rule)
{
	const char *depfile = cmake_rule_read_depfile(arena, rule);
	struct step_request request;
	struct error reported_by_the_step;

	if (!depfile || text_ends_with(depfile, "/" DEPFILE_DIRTY_NAME "\n") ||
	    !cmake_get_mtime_ns(rule->trigger) || !can_be_traced(arena, rule) ||
	    chdir(rule->working_directory) ||
	    !create_request(arena, rule, &request, &reported_by_the_step))
		return true;
	vector_each (dependency, &rule->dependencies)
		if (!dependency->is_direct)
			vector_push(arena, &request.prerequisites, dependency->path);
	return step_is_triggered(arena, &request);
}

bool cmake_step_check(struct arena *arena, const struct cmake_rule *rule, struct error *error)
{
	return !is_triggered(arena, rule) || cmake_trigger_set(rule, error);
}
