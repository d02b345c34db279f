#include "audit/model.h"

#include "base/path.h"
#include "base/text.h"

const char *const role_names[] = {
	[ROLE_ALIAS] = "alias",
	[ROLE_GENERATOR] = "generator",
	[ROLE_COMPILE] = "compile",
	[ROLE_LINK] = "link",
	[ROLE_ACTION] = "action",
	[ROLE_NESTED] = "nested-build",
	[ROLE_BOOKKEEPING] = "bookkeeping",
};

struct file_analysis *audit_get_file(const struct audit *audit, struct file *file)
{
	if (!file->user)
		file->user = arena_new(audit->arena, struct file_analysis);
	return file->user;
}

struct finding *audit_add_finding(struct audit *audit, enum finding_kind kind, struct step *step,
                                  struct file *file)
{
	struct finding *finding = arena_new(audit->arena, struct finding);

	*finding = (struct finding){.kind = kind, .step = step, .file = file};
	vector_push(audit->arena, &audit->findings, finding);
	return finding;
}

const char *audit_format_path(const struct audit *audit, const char *path)
{
	const char *shown = path_below(path, audit->directory);

	if (!shown && audit->source_root)
		shown = path_below(path, audit->source_root);
	return !shown ? path : *shown ? shown : ".";
}

bool audit_mark_file(const struct audit *audit, struct file *file, uint32_t mark)
{
	if (!file || audit_get_file(audit, file)->mark == mark)
		return false;
	audit_get_file(audit, file)->mark = mark;
	return true;
}

void audit_mark_files(const struct audit *audit, const files *list, uint32_t mark)
{
	vector_each (file, list)
		audit_mark_file(audit, *file, mark);
}

static void add_triggered_step(struct audit *audit, struct file *file, struct step *step,
                               uint32_t mark)
{
	struct file_analysis *info = file ? file->user : NULL;

	if (info && info->mark == mark)
		vector_push(audit->arena, &info->triggered, step);
}

void audit_find_triggered_steps(struct audit *audit, uint32_t mark)
{
	vector_each (step, &audit->graph->steps) {
		step_each_trigger (node, *step) {
			add_triggered_step(audit, (*node)->file, *step, mark);
			add_triggered_step(audit, (*node)->file->target, *step, mark);
		}
	}
}

const struct step *audit_find_parent_rule(const struct audit *audit, const struct step *step)
{
	const struct step *parent_rule = step->parent_rule;

	while (parent_rule &&
	       (parent_rule->is_phony || audit_get_step(audit, parent_rule)->forced_by ||
	        !graph_stat_file(audit->graph, step_get_file(parent_rule))->mode))
		parent_rule = parent_rule->parent_rule;
	return parent_rule;
}

int64_t step_get_output_size(const struct step *step)
{
	int64_t size = 0;

	/* CMake names each output a second time, by its absolute path. */
	vector_each (output, &step->outputs)
		if (S_ISREG((*output)->file->mode) &&
		    (output == step->outputs.items || *(*output)->name != '/'))
			size += (*output)->file->size;
	return size;
}
