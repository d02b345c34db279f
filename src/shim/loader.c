/*
 * Traces library loading in shim-only mode. The loader makes its own system calls, but reports each
 * path that it tries to an rtld-audit(7) library, so the shim is loaded again as one.
 */
#include "intercept/exec.h"
#include "intercept/number.h"
#include "intercept/syscall_events.h"
#include "shim/shim.h"

#include <fcntl.h>
#include <link.h>

/* Only glibc's loader has this interface, and only its headers declare it. */
#ifdef __GLIBC__

SHIM_EXPORT unsigned la_version(unsigned version)
{
	shim_attach();
	/* The aarch64 loader accepts only its own version. These functions suit any. */
	return version;
}

static void log_library(const char *path)
{
	struct call call = {CALL_OPEN, O_RDONLY, {AT_FDCWD, path}};

	/* A name without a slash is reported again for each search directory. */
	if (shim_writer.log->header && strrchr(path, '/'))
		syscall_events_log(&shim_writer, &call, RESULT_PENDING);
}

SHIM_EXPORT char *la_objsearch(const char *name, uintptr_t *cookie UNUSED, unsigned flag)
{
	/* The original name may contain an unexpanded `$ORIGIN`. */
	if (flag != LA_SER_ORIG || !strrchr(name, '$'))
		log_library(name);
	return (char *)name;
}

static bool program_started;

/* The first LA_ACT_CONSISTENT precedes all constructors. */
SHIM_EXPORT void la_activity(uintptr_t *cookie UNUSED, unsigned flag)
{
	program_started |= flag == LA_ACT_CONSISTENT;
}

static uint64_t get_static_tls_size(const struct link_map *library)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)library->l_addr;
	bool is_static = false;

	for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		is_static |= entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_STATIC_TLS;
	for (size_t i = 0; is_static && header && i < header->e_phnum; i++) {
		const Elf64_Phdr *segment =
			(const Elf64_Phdr *)(library->l_addr + header->e_phoff) + i;

		if (segment->p_type == PT_TLS)
			return segment->p_memsz + segment->p_align;
	}
	return 0;
}

/*
 * With LD_AUDIT, glibc sizes static TLS before it loads the libraries, so jemalloc or a sanitizer
 * does not fit. A large default would break threads with small stacks. No program code has run yet,
 * so this re-executes the program with the required size.
 */
static void reserve_static_tls(const struct link_map *library)
{
	static const char name[] = "glibc.rtld.optional_static_tls=";
	static uint64_t required_size;
	const char *tunables = shim_getenv("GLIBC_TUNABLES="),
		   *last = tunables ? strrchr(tunables, ':') : NULL;
	char tunable[sizeof name + 20];
	uint64_t reserved_size = 512;

	last = last ? last + 1 : tunables;
	if (last && !strncmp(last, name, strlen(name)))
		number_parse(last + strlen(name), &reserved_size, 10);
	required_size += get_static_tls_size(library);
	if (required_size <= reserved_size)
		return;
	number_format(stpcpy(tunable, name), required_size + 512, 10);
	event_writer_count_shim(&shim_writer, EVENT_SHIM_EXPECTED);
	exec_self(&shim_writer, shim_arguments, shim_environment, tunable);
}

SHIM_EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace UNUSED,
                                uintptr_t *cookie UNUSED)
{
	log_library(map->l_name);
	if (shim_writer.log->header)
		syscall_events_check_library(&shim_writer, map->l_name);
	if (!program_started && *map->l_name)
		reserve_static_tls(map);
	return 0;
}

#endif
