#include "driver/build/make_step.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "config/environment.h"
#include "driver/build/make_line.h"
#include "driver/build/mtimes.h"
#include "driver/build/recipe_log.h"
#include "graph/role.h"
#include "graph/shell.h"

#include <stdio.h>

enum {
	/* A line of these kinds has its own checks, so it is neither traced nor skipped. */
	SELF_CHECKING_KINDS = COMMAND_BUILD | COMMAND_TRUEDEP,
	/* A line of only these kinds reads nothing that the output could be made from. */
	INPUTLESS_KINDS = COMMAND_MKDIR | COMMAND_FILE_OPERATION | COMMAND_QUERY | COMMAND_PROGRESS,
};

struct recipe {
	struct arena *arena;
	const struct tool_step *step;
	struct make_line line;
	struct recipe_log log;
	const char *log_directory, *log_path;
	const char *state_path, *last_state_path;
	strings command; /* this line, after any that were skipped by mistake */
};

static void save_log(const struct recipe *recipe)
{
	struct error error;

	if (!recipe_log_save(&recipe->log, recipe->log_path, &error))
		pass_set_warning(recipe->step->pass, error.message);
}

static struct rule_run create_run(struct recipe *recipe, strings lines)
{
	struct build_rule *rule = &recipe->line.rule;
	struct rule_run run = tool_step_create_run(recipe->step, rule);

	rule->rule.recipe = lines;
	rule->prerequisites =
		make_line_resolve_names(recipe->arena, &recipe->line, recipe->line.inputs);
	run.command = recipe->command;
	run.old_stats = &recipe->log.old_stat;
	return run;
}

/* make calls stat() for every target but a phony one. */
static bool is_phony(const struct recipe *recipe)
{
	const struct build_pass *pass = recipe->step->pass;

	return pass->is_attached &&
	       !build_pass_was_examined(pass,
	                                build_pass_hash_name(recipe->line.rule.rule.target_name));
}

/* Many makefiles omit .PHONY. CMake's custom targets are CMakeFiles/NAME. */
static bool is_likely_action(const struct recipe *recipe)
{
	const char *name = recipe->line.rule.rule.target_name;
	const mode_t mode = (mode_t)recipe->log.old_stat.mode;

	if (mode)
		return S_ISDIR(mode) && access(recipe->state_path, F_OK);
	return role_is_action_name(name) ||
	       (role_could_be_stamp(name) &&
	        text_ends_with(path_get_directory(recipe->arena, name), "CMakeFiles"));
}

/* Decides on the assumption that the later lines will be the same as in the last run. */
static bool try_skip(struct recipe *recipe, const struct step_state *last)
{
	const bool has_same_start =
		last->recipe.count &&
		(recipe->line.only_prints || !strcmp(last->recipe.items[0], recipe->line.text));
	struct rule_run run = create_run(recipe, has_same_start ? last->recipe
	                                                        : (strings){&recipe->line.text, 1});

	run.never_runs = true;

	const struct step_result result = tool_step_run(recipe->step, &run);

	recipe->log.subject = result.continuation.subject;
	recipe->log.change = result.continuation.change;
	return result.was_skipped;
}

/* For a skipped recipe, returns the lines that it must have. */
static strings get_expected_lines(const struct recipe *recipe, enum recipe_mode mode)
{
	const struct recipe_log *log = &recipe->log;
	struct recipe_log last;
	struct step_state state;

	if (mode == RECIPE_SKIPPED)
		return state_load(recipe->arena, recipe->state_path, &state) ? state.recipe
		                                                             : (strings){0};
	if (!recipe_log_load_last(recipe->arena, recipe->step->tree.state_directory, log->target,
	                          log->old_stat.mtime_ns, &last))
		return (strings){0};
	return last.kinds & SELF_CHECKING_KINDS ? (strings){0} : last.lines;
}

static bool try_touch(const struct recipe *recipe)
{
	const struct make_line *line = &recipe->line;

	if (!S_ISREG(recipe->log.old_stat.mode) || environment_has_make_option(environ, "B") ||
	    build_pass_find_override(recipe->step->pass, recipe->log.old_stat.inode,
	                             recipe->log.old_stat.ctime_ns) ||
	    !get_expected_lines(recipe, RECIPE_TOUCHED).count)
		return false;

	const strings newer_inputs =
		make_line_resolve_names(recipe->arena, line, line->newer_inputs);

	return mtimes_skip_consumer(recipe->step->tree.state_directory, recipe->log.target,
	                            &newer_inputs);
}

static void start_recipe(struct recipe *recipe)
{
	struct recipe_log *log = &recipe->log;

	struct step_state last;

	log->target = recipe->line.rule.outputs.items[0];
	log->old_stat = file_stat_get(log->target);
	log->is_action = is_phony(recipe) || is_likely_action(recipe);
	log->first_input = make_line_get_first_input(recipe->arena, &recipe->line);
	if (log->is_action || recipe->line.kinds & SELF_CHECKING_KINDS)
		return;
	log->has_state = state_load(recipe->arena, recipe->state_path, &last) &&
	                 last.has_no_depfile &&
	                 !strcmp(last.working_directory, recipe->line.rule.directory);
	if (log->has_state)
		tool_step_cancel_override(recipe->step, &log->old_stat);
	if (log->has_state && try_skip(recipe, &last))
		log->mode = RECIPE_SKIPPED;
	else if (!last.command && try_touch(recipe))
		log->mode = RECIPE_TOUCHED;
}

static bool can_skip_line(const struct recipe *recipe)
{
	const size_t count = recipe->log.lines.count;

	if (recipe->line.only_prints)
		return true;

	const strings expected = get_expected_lines(recipe, recipe->log.mode);

	return expected.items && count <= expected.count &&
	       !strcmp(expected.items[count - 1], recipe->line.text) &&
	       !(recipe->line.kinds & SELF_CHECKING_KINDS);
}

/* make may have been told to ignore the failure of a line such as `mkdir`. */
static struct step_result skip_line(struct recipe *recipe)
{
	log_debug("%s: skipping a line of its recipe", recipe->log.target);
	recipe->log.script = arena_printf(recipe->arena, "%s%s%s\n", recipe->log.script ?: "",
	                                  shell_join_words(recipe->arena, &recipe->command),
	                                  recipe->line.kinds & ~INPUTLESS_KINDS ? " || exit" : "");
	save_log(recipe);
	return (struct step_result){0};
}

static void restore_skipped_lines(struct recipe *recipe)
{
	struct recipe_log *log = &recipe->log;
	const char *line = shell_join_words(recipe->arena, &recipe->command);

	if (log->script)
		recipe->command =
			shell_make_argv(recipe->arena, "/bin/sh",
		                        arena_printf(recipe->arena, "%s%s", log->script, line));
	log->mode = RECIPE_UNTRACED;
	log->script = log->change = NULL;
	log->subject = "its recipe changed";
}

static struct step_result run_line_untraced(struct recipe *recipe)
{
	const struct tool_step *step = recipe->step;
	const unsigned kinds = recipe->line.kinds;

	/* `truedep run` keeps its state under the same name. */
	if (kinds & COMMAND_TRUEDEP && recipe->log.mode == RECIPE_TRACED) {
		if (rename(recipe->last_state_path, recipe->state_path))
			unlink(recipe->state_path);
		recipe->log.mode = RECIPE_UNTRACED;
	}
	recipe->log.has_untraced_work |= kinds & ~INPUTLESS_KINDS;
	save_log(recipe);
	if (kinds & COMMAND_BUILD) {
		pass_enter_environment(recipe->arena, step->pass, step->pass_path);
		make_line_export_parents(recipe->arena, &recipe->line, !recipe->log.is_action);
	}
	return tool_step_exec(&recipe->command);
}

static struct step_result trace_line(struct recipe *recipe)
{
	struct recipe_log *log = &recipe->log;
	struct trace_history history = {log->trace_started_ns, log->events};
	struct rule_run run = create_run(recipe, log->lines);

	/* Each line replaces the state, so the one from before the first is kept. */
	if (log->mode != RECIPE_TRACED) {
		file_make_directories(recipe->log_directory);
		if (link(recipe->state_path, recipe->last_state_path) && errno != ENOENT)
			log_debug("%s: cannot keep its last state", log->target);
	}
	vector_each (path, &run.rule->prerequisites)
		if (!access(recipe_log_get_path(recipe->arena, recipe->log_directory,
		                                recipe->step->process_id, *path),
		            F_OK))
			map_add(recipe->arena, &run.generated_inputs, *path);
	run.history = &history;
	run.continuation = (struct step_continuation){log->subject, log->change, log->start,
	                                              recipe->last_state_path};
	run.has_untraced_work = log->has_untraced_work |= log->has_failed;

	const struct step_result result = tool_step_run(recipe->step, &run);

	log->mode = result.was_skipped ? RECIPE_UNTRACED : RECIPE_TRACED;
	log->has_failed = result.wait_status;
	log->subject = result.continuation.subject;
	log->change = result.continuation.change;
	log->start = result.continuation.start;
	log->trace_started_ns = history.started_ns;
	log->events = history.events;
	save_log(recipe);
	return result;
}

static bool needs_trace(const struct recipe *recipe)
{
	const struct recipe_log *log = &recipe->log;

	if (log->is_action || recipe->line.only_prints || recipe->line.kinds & SELF_CHECKING_KINDS)
		return false;
	return log->mode == RECIPE_TRACED || (log->has_state && !(log->kinds & COMMAND_TRUEDEP)) ||
	       rule_needs_trace(log->kinds, log->target, recipe->step->tree.traces_all);
}

/* Under -n, make still remakes included makefiles. It must not where plain make would not. */
static struct step_result run_line_in_dry_run(struct recipe *recipe)
{
	const struct tool_step *step = recipe->step;

	recipe->log.old_stat = file_stat_get(recipe->line.rule.outputs.items[0]);

	const struct rule_run run = create_run(recipe, (strings){0});

	if (!(recipe->line.kinds & COMMAND_BUILD) && !access(recipe->state_path, F_OK) &&
	    rule_run_is_up_to_date_by_mtime(&run))
		return (struct step_result){0};
	pass_enter_environment(recipe->arena, step->pass, step->pass_path);
	return tool_step_exec(&recipe->command);
}

/* Every build starts with this command, which configures again only for a newer file. */
static struct step_result check_cmake_makefiles(const struct tool_step *step, const char *directory)
{
	struct arena *arena = step->arena;
	const char *state_path =
		state_get_path(arena, step->tree.state_directory,
	                       path_join(arena, step->tree.directory, RULE_CMAKE_CONFIGURE_OUTPUT));
	struct build_rule rule;

	if (!access(state_get_stamp_path(arena, state_path), F_OK) || access(state_path, F_OK) ||
	    strcmp(directory, step->tree.directory) != 0 ||
	    !rule_for_cmake_makefiles(arena, directory, &rule))
		return tool_step_exec(&step->command);

	struct rule_run run = tool_step_create_run(step, &rule);

	run.command = shell_make_argv(arena, "/bin/sh", rule.rule.recipe.items[0]);
	return tool_step_run(step, &run);
}

struct step_result make_step_start(const struct tool_step *step)
{
	struct arena *arena = step->arena;
	struct recipe recipe = {arena, step, .command = step->command};
	struct make_line *line = &recipe.line;
	const bool is_recipe = make_line_read(arena, &step->command, line);

	pass_leave_environment(arena, step->pass);
	if (!is_recipe || line->kinds == COMMAND_PROGRESS)
		return tool_step_exec(&step->command);
	if (!step->pass->is_dry_run && line->kinds & COMMAND_CONFIGURE &&
	    strstr(line->text, " --check-build-system "))
		return check_cmake_makefiles(
			step, build_find_top_directory(arena, line->rule.directory, &(strings){0}));

	const char *target = line->rule.outputs.items[0];

	recipe.state_path = state_get_path(arena, step->tree.state_directory, target);
	if (step->pass->is_dry_run)
		return run_line_in_dry_run(&recipe);
	recipe.log_directory =
		recipe_log_get_directory(arena, step->tree.state_directory, step->pass->pid);
	recipe.log_path =
		recipe_log_get_path(arena, recipe.log_directory, step->process_id, target);
	recipe.last_state_path = arena_printf(arena, "%s.record", recipe.log_path);
	if (!recipe_log_load(arena, recipe.log_path, &recipe.log))
		start_recipe(&recipe);
	if (!line->only_prints)
		vector_push(arena, &recipe.log.lines, line->text);
	recipe.log.kinds |= line->kinds;
	if (recipe.log.mode >= RECIPE_SKIPPED) {
		if (can_skip_line(&recipe))
			return skip_line(&recipe);
		restore_skipped_lines(&recipe);
	}
	return needs_trace(&recipe) ? trace_line(&recipe) : run_line_untraced(&recipe);
}
