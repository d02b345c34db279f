#include "graph/role.h"

#include "base/path.h"
#include "base/text.h"
#include "graph/make/make.h"
#include "graph/shell.h"

#include <ctype.h>

/* Whether a program is one of `tools`, perhaps with a triplet before it and a version after. */
static bool is_tool(struct arena *scratch, const char *program, const char *tools)
{
	char *name = arena_strdup(scratch, path_get_name(program)), *dash = strrchr(name, '-');

	if (dash && isdigit((unsigned char)dash[1])) {
		*dash = '\0';
		dash = strrchr(name, '-');
	}
	return text_is_one_of(dash ? dash + 1 : name, tools) && !text_starts_with(name, "protoc");
}

static bool has_word(const struct shell_command *command, const char *words)
{
	vector_each (word, &command->words)
		if (text_is_one_of(*word, words))
			return true;
	return false;
}

/* Returns an `enum command_kind`, or 0 for a command that only prints. */
static unsigned classify_command(struct arena *scratch, const struct shell_command *command)
{
	static const char compilers[] =
		"cc c++ gcc g++ clang clang++ gfortran flang nvcc icx icpx tcc "
		"c89 c99 emcc em++ mpicc mpicxx";
	const char *program = shell_program(command);
	unsigned kind;

	if (text_is_one_of(program, "ccache sccache distcc icecc") && command->words.count > 1)
		program = command->words.items[1];
	if (shell_only_prints(command))
		return 0;
	/* kbuild sets traps in lines that do nothing else. */
	if (shell_is_idle(command) || !strcmp(program, "trap"))
		return COMMAND_QUERY;
	if (!strcmp(program, "truedep"))
		return COMMAND_TRUEDEP;
	if (is_tool(scratch, program, compilers) && !has_word(command, "-E"))
		return has_word(command, "-c -S -M -MM") ? COMMAND_COMPILE : COMMAND_LINK;
	if (has_word(command, "--mode=compile"))
		return COMMAND_COMPILE;
	if (is_tool(scratch, program, "ld lld ld.lld ld.gold mold ar ranlib strip") ||
	    has_word(command, "--mode=link"))
		return COMMAND_LINK;
	vector_each (word, &command->words)
		if ((kind = cmake_classify_argument(program, *word)))
			return kind;
	if (shell_is_make(command) || text_is_one_of(program, "ninja samu cargo"))
		return COMMAND_BUILD;
	if (has_word(command, "./config.status autoheader autoconf"))
		return COMMAND_CONFIGURE;
	if (!strcmp(program, "mkdir"))
		return COMMAND_MKDIR;
	if (text_is_one_of(program, "mv ln"))
		return COMMAND_RENAME;
	return text_is_one_of(program, "rm chmod") ? COMMAND_FILE_OPERATION : COMMAND_OTHER;
}

unsigned role_classify_line(const char *line)
{
	SCOPED_ARENA(scratch);
	shell_commands commands = {0};
	unsigned kinds = 0;

	shell_split(&scratch, line, &commands);
	vector_each (command, &commands)
		kinds |= classify_command(&scratch, command);
	return kinds;
}

unsigned role_classify_lines(const strings *lines)
{
	unsigned kinds = 0;

	vector_each (line, lines)
		kinds |= role_classify_line(*line);
	return kinds;
}

bool role_may_use_network(const strings *lines)
{
	SCOPED_ARENA(scratch);
	const shell_commands commands = shell_split_lines(&scratch, lines);

	vector_each (command, &commands)
		if (text_is_one_of(shell_program(command),
		                   "aws curl docker gcloud gsutil kubectl podman rsync scp sftp "
		                   "ssh twine wget") ||
		    (text_is_one_of(shell_program(command), "git hg svn npm pip pip3 yarn") &&
		     has_word(command,
		              "checkout ci clone fetch install publish pull push submodule")))
			return true;
	return false;
}

static bool is_compile(unsigned kinds, const char *output)
{
	return kinds & COMMAND_COMPILE &&
	       (!(kinds & COMMAND_OTHER) || path_has_extension(output, ".o .obj .lo") ||
	        make_is_depfile(output));
}

bool role_has_generator_work(unsigned kinds, const char *output)
{
	/* automake has a rule that creates empty depfiles. */
	return kinds & COMMAND_OTHER && !is_compile(kinds, output) &&
	       !(strstr(output, ".deps/") && make_is_depfile(output)) &&
	       !(kinds & (COMMAND_BUILD | COMMAND_CONFIGURE | COMMAND_TRUEDEP));
}

bool role_is_action_name(const char *name)
{
	return role_is_maintenance_name(name) ||
	       text_is_one_of(name, "all default build help info run doc docs");
}

static bool is_action(const struct build_system *system, struct graph *graph,
                      const struct step *step)
{
	const struct node *output = step_get_output(step);

	if (step->is_phony)
		return true;
	if (graph_stat_file(graph, output->file)->mode)
		return false;
	return system->is_action ? system->is_action(graph, step)
	                         : role_is_action_name(output->name);
}

enum step_role role_classify(const struct build_system *system, struct graph *graph,
                             const struct step *step)
{
	const char *output = step_get_name(step);

	if (step_is_alias(step))
		return ROLE_ALIAS;

	/* `generator = 1` also serves to keep an ordinary output from `ninja -t clean`. */
	if (step->regenerates &&
	    (graph->is_make || system->is_generator || text_ends_with(output, ".ninja")))
		return ROLE_BOOKKEEPING;
	for (const struct rule_role *rule = system->rule_roles; rule && rule->substring; rule++)
		if (strstr(step->rule, rule->substring))
			return rule->role;
	if (step->depfile && path_has_extension(output, ".o .obj .lo .gch .pch"))
		return ROLE_COMPILE;

	unsigned kinds = role_classify_lines(&step->lines) & ~(COMMAND_QUERY | COMMAND_PROGRESS);

	if (kinds & COMMAND_TRUEDEP)
		kinds |= COMMAND_OTHER;
	if (kinds & COMMAND_CONFIGURE)
		return step->is_phony ? ROLE_ALIAS : ROLE_BOOKKEEPING;
	if (kinds & COMMAND_BUILD || (system->is_nested_build && system->is_nested_build(step)))
		return ROLE_NESTED;
	if (is_compile(kinds, output))
		return ROLE_COMPILE;
	if (kinds & COMMAND_LINK_SCRIPT || (kinds & COMMAND_LINK && !(kinds & COMMAND_OTHER) &&
	                                    !step->is_phony && !system->is_generator))
		return ROLE_LINK;
	if (kinds == COMMAND_MKDIR)
		return ROLE_ALIAS;
	return is_action(system, graph, step) ? ROLE_ACTION : ROLE_GENERATOR;
}

bool role_could_be_stamp(const char *name)
{
	const char *suffix = strrchr(path_get_name(name), '.');

	return !suffix || suffix == path_get_name(name) ||
	       text_is_one_of(suffix, ".stamp .done .ok .passed .ts .timestamp");
}

bool role_is_maintenance_name(const char *name)
{
	static const char maintenance_words[] =
		"clean distclean realclean mostlyclean mrproper clobber install "
		"uninstall test tests check distcheck installcheck bench benchmark "
		"deploy publish upload dist format lint flash";
	SCOPED_ARENA(scratch);
	char *rest = arena_strdup(&scratch, path_get_name(name));

	if (!role_could_be_stamp(name))
		return false;
	for (const char *word; (word = strsep(&rest, "-_."));)
		if (text_is_one_of(word, maintenance_words))
			return true;
	return false;
}
