#include "audit/collect/job.h"

#include "base/buffer.h"
#include "base/text.h"
#include "graph/shell.h"

static const char *intern_string(struct job_builder *builder, const char *text)
{
	const char *copy = text ? map_get(&builder->copies, text) : NULL;

	if (text && !copy)
		map_add(builder->arena, &builder->copies,
		        copy = arena_strdup(builder->arena, text));
	return copy;
}

static char *const *copy_environment(struct job_builder *builder, char *const *environment)
{
	strings copy = {0};

	if (!environment)
		return NULL;
	for (; *environment; environment++)
		vector_push(builder->arena, &copy, intern_string(builder, *environment));
	vector_push(builder->arena, &copy, NULL);
	return (char *const *)copy.items;
}

/* Each line runs in its own shell, and a failing line ends the recipe. */
static const char *build_script(struct arena *arena, const struct step *step)
{
	struct buffer script = {.arena = arena};

	if (step->lines.count == 1 && !step->shell && !step->ignores_errors)
		return arena_strdup(arena, step->lines.items[0]);
	vector_each (line, &step->lines)
		buffer_printf(&script, "%s %s%s", step->shell ? step->shell : "/bin/sh -c",
		              text_quote_for_shell(arena, *line),
		              step->ignores_errors ? "; " : " && ");
	buffer_add_text(&script, ":");
	return script.data;
}

static void add_command(struct job_builder *builder, struct job *job, const struct step *step)
{
	struct arena *arena = builder->arena;
	const char *extras[] = {step->depfile, step->response_file};

	/* A make step has a lower id than its prerequisites, which prevents infinite recursion. */
	vector_each (input, &step->inputs) {
		const struct file *file = (*input)->file;

		if (file->is_intermediate && !file->mode && file->producer &&
		    file->producer->id > step->id && !strings_contain(&job->outputs, file->path))
			add_command(builder, job, file->producer);
	}
	vector_each (output, &step->outputs)
		if (!step->is_phony)
			vector_push(arena, &job->outputs,
			            intern_string(builder, (*output)->file->path));
	for (size_t i = 0; i < COUNT(extras); i++)
		if (extras[i])
			vector_push(arena, &job->outputs,
			            intern_string(builder, graph_get_file(builder->audit->graph,
			                                                  "/", extras[i])
			                                           ->path));

	const struct job_command command = {
		.script = build_script(arena, step),
		.directory = intern_string(builder, step->directory),
		.environment = copy_environment(builder, step->environment),
		.response_file = intern_string(builder, step->response_file),
		.response = intern_string(builder, step->response),
	};

	vector_push(arena, &job->commands, command);
}

struct job job_create(struct job_builder *builder, const struct step *step)
{
	SCOPED_ARENA(scratch);
	shell_commands commands = shell_split_lines(&scratch, &step->lines);
	struct job job = {.first_output = intern_string(builder, step_get_file(step)->path)};
	strings words = {0};

	vector_each (command, &commands)
		vector_each (word, &command->words)
			vector_push(&scratch, &words, *word);
	job.settings = settings_for_command(builder->arena, &builder->audit->settings, &words);
	add_command(builder, &job, step);
	strings_sort_unique(&job.outputs);
	return job;
}
