/* Paths that are never dependencies. No whole prefix such as /tmp is here: projects live there. */
#include "config/path_filter.h"

#include "base/atomic_file.h"
#include "base/path.h"
#include "base/text.h"

/* Each stands for itself and everything below it. */
static const char *const volatile_paths[] = {
	"/proc",
	"/sys",
	/* The loader's cache only leads to libraries, which count themselves. */
	"/etc/ld.so.cache",
	"/etc/ld.so.preload",
	/* Locales */
	"/etc/locale.alias",
	"/usr/lib/locale",
	"/usr/share/locale",
	"/usr/share/locale-langpack",
	/* The name service */
	"/etc/gai.conf",
	"/etc/group",
	"/etc/host.conf",
	"/etc/hosts",
	"/etc/nsswitch.conf",
	"/etc/passwd",
	"/etc/resolv.conf",
	"/run/nscd",
	"/run/systemd/resolve",
	"/run/systemd/userdb",
	"/var/lib/sss/mc",
};

/* A path is excluded if it has one of these as whole components; with `*`, as their start. */
static const char *const volatile_components[] = {
	STATE_DIRECTORY_NAME,
	(ATOMIC_FILE_PREFIX "*"),
	"libtruedep.so",
	/* The build tool's logs */
	".ninja_deps",
	".ninja_lock",
	".ninja_log",
	/* Caches whose tools also look at the sources behind them */
	"__pycache__",
	".cache/ccache",
	".cache/fontconfig",
	".cache/go-build",
	".cache/sccache",
	".ccache",
	".config/go/telemetry",
	"gconv/gconv-modules*",
	"hsperfdata_*",
	"node-compile-cache",
};

static bool starts_with_components(const char *text, const char *components)
{
	while (*components && *text == *components && *components != '*')
		text++, components++;
	return *components == '*' || (!*components && (!*text || *text == '/'));
}

static bool is_volatile(const char *path)
{
	if (text_starts_with(path, "/dev/") && !path_below(path, "/dev/shm"))
		return true;
	for (size_t i = 0; i < COUNT(volatile_paths); i++)
		if (starts_with_components(path, volatile_paths[i]))
			return true;
	for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
		for (size_t i = 0; i < COUNT(volatile_components); i++)
			if (slash[1] == *volatile_components[i] &&
			    starts_with_components(slash + 1, volatile_components[i]))
				return true;
	return false;
}

bool path_filter_excludes(const struct path_filter *filter, const char *path)
{
	vector_each (output, &filter->outputs)
		if (path_below(path, *output))
			return true;
	vector_each (glob, &filter->ignored)
		if (path_matches(*glob, path))
			return true;
	return is_volatile(path);
}

bool path_is_system(const char *path)
{
	/* Not all of /usr, since containers keep projects in /usr/src. */
	static const char *const names[] = {"bin",   "etc",     "include", "lib",  "lib32",
	                                    "lib64", "libexec", "libx32",  "sbin", "share"};
	const char *rest;

	if (path_below(path, "/nix/store") || path_below(path, "/gnu/store"))
		return true;
	if (!(rest = path_below(path, "/usr/local")) && !(rest = path_below(path, "/usr"))) {
		rest = path + 1;
		/* These two are not in the standard hierarchy, and are mounted for users' files. */
		if (starts_with_components(rest, "share") ||
		    starts_with_components(rest, "include"))
			return false;
	}
	for (size_t i = 0; i < COUNT(names); i++)
		if (starts_with_components(rest, names[i]))
			return true;
	return !*rest && rest != path + 1;
}

char *path_filter_resolve_glob(struct arena *arena, const char *directory, const char *glob)
{
	/* Accesses have their links resolved, so the part before the first wildcard must too. */
	size_t literal = strcspn(glob, "*?[\\");

	while (literal && glob[literal - 1] != '/')
		literal--;

	const char *base =
		path_resolve(arena, path_join(arena, directory, arena_copy(arena, glob, literal)));

	return path_normalize(
		arena, arena_printf(arena, "%s/%s/**", path_to_glob(arena, base), glob + literal));
}

char *path_filter_resolve_option(struct arena *arena, const char *directory, const char *glob)
{
	if (strchr(glob, '/') && !text_starts_with(glob, "**"))
		return path_filter_resolve_glob(arena, directory, glob);
	return path_filter_resolve_glob(arena, "/", path_join(arena, "**", glob));
}

bool path_is_user_setting(const char *path, const char *home, const char *project_directory)
{
	const char *rest = home && *home == '/' ? path_below(path, home) : NULL;

	/* A project may itself be in a directory such as ~/.local. */
	return rest && *rest == '.' &&
	       strncmp(path, project_directory, (size_t)(strchrnul(rest, '/') - path)) != 0;
}
