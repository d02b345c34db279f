#include "config/environment.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <fnmatch.h>
#include <sys/random.h>

/* These describe the terminal, the login, the CI job or the build tool's own run. */
static const char *const incidental_globs[] = {
	"ACTIONS_*",
	"ALACRITTY_*",
	"BUILDKITE*",
	"BUILD_DISPLAY_NAME",
	"BUILD_ID",
	"BUILD_NUMBER",
	"BUILD_TAG",
	"BUILD_URL",
	"CARGO_MAKEFLAGS",
	"CI",
	"CIRCLE*",
	"CI_*",
	"CLICOLOR",
	"CLICOLOR_FORCE",
	"CMAKE_BUILD_PARALLEL_LEVEL",
	"COLORFGBG",
	"COLORTERM",
	"COLUMNS",
	"DBUS_SESSION_BUS_ADDRESS",
	"DISPLAY",
	"EXECUTOR_NUMBER",
	"FORCE_COLOR",
	"GCC_COLORS",
	"GITHUB_*",
	"GITLAB_*",
	"GNOME_TERMINAL_*",
	"GNUMAKEFLAGS",
	"GPG_TTY",
	"HOSTNAME",
	"HUDSON_*",
	"INVOCATION_ID",
	"JENKINS_*",
	"JOB_NAME",
	"JOB_URL",
	"JOURNAL_STREAM",
	"KITTY_*",
	"KONSOLE_*",
	"LINES",
	"LOGNAME",
	"LS_COLORS",
	"MAIL",
	"MAKEFLAGS",
	"MAKELEVEL",
	"MAKEOVERRIDES",
	"MAKE_RESTARTS",
	"MAKE_TERMERR",
	"MAKE_TERMOUT",
	"MFLAGS",
	"NINJA_STATUS",
	"NODE_NAME",
	"NO_COLOR",
	"OLDPWD",
	"PWD",
	"RUNNER_*",
	"SHLVL",
	"SSH_AGENT_PID",
	"SSH_AUTH_SOCK",
	"SSH_CLIENT",
	"SSH_CONNECTION",
	"SSH_TTY",
	"STY",
	"SUDO_*",
	"SYSTEMD_EXEC_PID",
	"TEAMCITY_*",
	"TERM",
	"TERM_PROGRAM*",
	"TERM_SESSION_ID",
	"TMUX",
	"TMUX_PANE",
	"TRAVIS*",
	"TRUEDEP_*",
	"USER",
	"V",
	"VERBOSE",
	"VSCODE_*",
	"VTE_VERSION",
	"WAYLAND_DISPLAY",
	"WINDOW",
	"WINDOWID",
	"WSL_INTEROP",
	"WT_SESSION",
	"XAUTHORITY",
	"XDG_RUNTIME_DIR",
	"XDG_SEAT",
	"XDG_SESSION_*",
	"XDG_VTNR",
	"_",
	/* By convention, `make install` with other values for these rebuilds nothing. */
	"DESTDIR",
	"PREFIX",
	"prefix",
	"exec_prefix",
	"[a-z]*dir",
};

static bool matches_any(const char *const *globs, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if ((*globs[i] == *name || *globs[i] == '*' || *globs[i] == '?' ||
		     *globs[i] == '[') &&
		    !fnmatch(globs[i], name, 0))
			return true;
	return false;
}

static bool is_allowed(const struct environment_policy *policy, const char *name)
{
	return !policy->allowed.count ||
	       matches_any(policy->allowed.items, policy->allowed.count, name);
}

enum variable_role environment_get_role(const struct environment_policy *policy, const char *name)
{
	if (!is_allowed(policy, name))
		return VARIABLE_IGNORED;
	if (matches_any(policy->tracked.items, policy->tracked.count, name))
		return VARIABLE_TRACKED;
	if (matches_any(policy->ignored.items, policy->ignored.count, name) ||
	    matches_any(incidental_globs, COUNT(incidental_globs), name))
		return VARIABLE_IGNORED;
	return VARIABLE_COMPARED;
}

const char *environment_get(char *const *environment, const char *name)
{
	const size_t length = strlen(name);

	for (; *environment; environment++)
		if (!strncmp(*environment, name, length) && (*environment)[length] == '=')
			return *environment + length + 1;
	return NULL;
}

static const char *get_name(struct arena *arena, const char *assignment)
{
	return arena_copy(arena, assignment, strcspn(assignment, "="));
}

char *const *environment_restrict(struct arena *arena, char *const *environment,
                                  const struct environment_policy *policy)
{
	strings result = {0};

	if (!policy->allowed.count)
		return environment;
	for (; *environment; environment++)
		if (is_allowed(policy, get_name(arena, *environment)))
			vector_push(arena, &result, *environment);
	vector_push(arena, &result, NULL);
	return (char *const *)result.items;
}

uint64_t environment_create_salt(void)
{
	uint64_t salt;

	return getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0
	               ? (uint64_t)clock_get_ns(CLOCK_REALTIME)
	               : salt;
}

uint64_t environment_hash_value(const char *value, uint64_t salt)
{
	return value ? XXH3_64bits_withSeed(value, strlen(value), salt) : 0;
}

variables environment_hash(struct arena *arena, char *const *environment,
                           const struct environment_policy *policy, uint64_t salt)
{
	variables result = {0};

	for (; *environment; environment++) {
		const char *name = get_name(arena, *environment),
			   *value = strchr(*environment, '=');

		if (*name && value && environment_get_role(policy, name) != VARIABLE_IGNORED)
			vector_push(arena, &result,
			            (struct variable){environment_hash_value(value + 1, salt),
			                              .name = name});
	}
	return result;
}

static void add_unmatched(struct arena *arena, const variables *list, const variables *other,
                          strings *names)
{
	struct map by_name = {0};

	vector_each (variable, other)
		map_put(arena, &by_name, variable->name, variable);
	vector_each (variable, list) {
		const struct variable *match = map_get(&by_name, variable->name);

		if (!match || match->hash != variable->hash)
			vector_push(arena, names, variable->name);
	}
}

strings environment_find_differences(struct arena *arena, const variables *a, const variables *b)
{
	strings names = {0};

	add_unmatched(arena, a, b, &names);
	add_unmatched(arena, b, a, &names);
	strings_sort_unique(&names);
	return names;
}

/* make puts its one-letter options in the first word of MAKEFLAGS, with no dash. */
bool environment_has_make_option(char *const *environment, const char *letters)
{
	const char *flags = environment_get(environment, "MAKEFLAGS");
	size_t word_length = flags ? strcspn(flags, " =-") : 0;

	return word_length && strchr(" ", flags[word_length]) &&
	       strcspn(flags, letters) < word_length;
}
