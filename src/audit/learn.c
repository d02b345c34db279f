#include "audit/learn.h"

#include "audit/audit.h"
#include "audit/collect/collect.h"
#include "audit/collect/scheduler.h"
#include "audit/project.h"
#include "base/log.h"
#include "base/path.h"
#include "driver/build/learn.h"

/* The configure step needs no other, so it is rerun without reading the build's graph. */
static struct step *add_configure_step(struct audit *audit, const struct build_rule *rule)
{
	struct graph *graph = audit->graph =
		graph_create(arena_new(audit->arena, struct arena), audit->directory);
	struct step *step = graph_add_step(graph);

	graph->is_make = audit->build.is_make;
	step->regenerates = true;
	vector_push(graph->arena, &step->lines, rule->rule.recipe.items[0]);
	vector_each (path, &rule->outputs)
		vector_push(graph->arena, &step->outputs,
		            graph_get_node(graph, *path, strlen(*path)));
	vector_each (node, &step->outputs)
		(*node)->producer = step;
	graph_resolve(graph);
	audit_classify_steps(audit);
	return step;
}

/* No rollback undoes these. */
static bool has_external_effects(const struct step *step)
{
	return role_may_use_network(&step->lines) ||
	       (role_is_maintenance_name(step_get_name(step)) &&
	        !file_stat_get(step_get_file(step)->path).size);
}

/* Adds `step` to `list` if it needs a rerun. Returns false if its state cannot be saved. */
static bool select_step(struct audit *audit, const struct learn_request *request, struct step *step,
                        reruns *list, struct error *error)
{
	const struct step_analysis *info = audit_get_step(audit, step);
	struct build_rule *rule = arena_new(audit->arena, struct build_rule);

	if (!info->in_scope ||
	    !rule_from_step(audit->arena, &audit->build, audit->graph, step,
	                    request->tree->traces_all, rule) ||
	    rule->is_configure || !rule->rule.recipe.count || !learn_is_needed(request->tree, rule))
		return true;
	if (has_external_effects(step) || info->dirty_reason.reason == LACKS_INPUT)
		return learn_nothing(request->tree, rule, NULL, error);
	/* make has recipes that do nothing unless a prerequisite is newer, as in kbuild. */
	if (info->dirty_reason.reason || (info->forced_by && !audit->build.is_make))
		return learn_nothing(request->tree, rule, "the build tool had to run it anyway",
		                     error);
	vector_push(audit->arena, list, (struct rerun){step, .rule = rule});
	return true;
}

static bool is_unknown_output(const struct learn_request *request, const char *path)
{
	const struct file_stat status = file_stat_get(path);

	coverage_add_output(request->coverage, path);
	return status.mode && status.ctime_ns >= request->known_until_ns &&
	       (request->tree->traces_all || !path_has_extension(path, ".o .obj .lo .d")) &&
	       learn_is_needed(request->tree, &(struct build_rule){.outputs = {&path, 1}});
}

/* Asking make for every command takes seconds, so this first looks for a stateless output. */
static bool survey_make_build(struct audit *audit, const struct learn_request *request,
                              bool *may_have_steps, struct error *error)
{
	const struct build_system *system = audit->build.system;

	*may_have_steps = false;
	if (system->list_outputs) {
		const strings paths = system->list_outputs(audit->arena, audit->directory);

		vector_each (path, &paths)
			*may_have_steps |= is_unknown_output(request, *path);
		return true;
	}
	if (!audit_load_goals(audit, &request->arguments, LOAD_TARGETS, error))
		return false;
	*may_have_steps = audit->graph->has_hidden_submakes;
	vector_each (step, &audit->graph->steps)
		if (!(*step)->is_phony && (*step)->has_recipe && !(*step)->regenerates)
			*may_have_steps |= is_unknown_output(request, step_get_file(*step)->path);
	return true;
}

static bool select_steps(struct audit *audit, const struct learn_request *request, reruns *list,
                         struct error *error)
{
	if (request->configure_rule) {
		struct step *step = add_configure_step(audit, request->configure_rule);

		vector_push(audit->arena, list,
		            (struct rerun){step, .rule = request->configure_rule});
		return true;
	}
	bool may_have_steps = true;

	if (audit->build.is_make && !survey_make_build(audit, request, &may_have_steps, error))
		return false;
	if (!may_have_steps)
		return true;
	if (!audit_load_goals(audit, &request->arguments, LOAD_ALL, error))
		return false;
	dirty_reason_scan(audit);
	for (size_t i = 0; i < audit->graph->steps.count; i++) {
		struct step *step = audit_get_sorted(audit, i);

		if (audit->build.is_make && !step->is_phony && step->has_recipe)
			coverage_add_output(request->coverage, step_get_file(step)->path);
		if (!select_step(audit, request, step, list, error))
			return false;
	}
	return true;
}

static bool record_failures(const struct learn_request *request, const reruns *list,
                            struct error *error)
{
	const struct rerun *first = NULL;
	size_t count = 0;

	vector_each (rerun, list) {
		if (!rerun->outcome.failure)
			continue;
		if (!learn_nothing(request->tree, rerun->rule, NULL, error))
			return false;
		first = first ?: rerun;
		count++;
	}
	return !first ||
	       error_set(error,
	                 "the command of %s failed in a rerun (%s), so its inputs are unknown "
	                 "until it next runs; %zu of %zu reruns failed",
	                 first->rule->outputs.items[0], first->outcome.failure, count, list->count);
}

static bool learn_inputs(struct audit *audit, const struct learn_request *request,
                         struct error *error)
{
	reruns list = {0};

	lock_directories(audit);
	if (!audit_recover(audit, error) || !select_steps(audit, request, &list, error))
		return false;
	log_debug("%s: learning the inputs of %zu steps", audit->directory, list.count);
	if (!list.count)
		return true;
	project_find_roots(audit);
	lock_directories(audit);
	return settings_load(audit->arena, audit->directory, &audit->settings, error) &&
	       rerun_steps(audit, &list, error) && record_failures(request, &list, error);
}

bool audit_learn_inputs(const struct learn_request *request, struct error *error)
{
	SCOPED_ARENA(arena);
	struct audit audit = {
		.arena = &arena,
		.options = {.directory = request->tree->directory, .targets = request->arguments},
		.build = *request->build,
		.directory = request->tree->directory,
		.learned_tree = request->tree,
		.jobs = audit_count_processors()};
	const bool has_succeeded = learn_inputs(&audit, request, error);

	vector_each (fd, &audit.lock_fds)
		close(*fd);
	if (audit.graph)
		arena_free(audit.graph->arena);
	return has_succeeded;
}
