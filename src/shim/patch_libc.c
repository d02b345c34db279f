#include "shim/patch_libc.h"

#include "base/vector.h"
#include "intercept/bypass_syscall.h"
#include "shim/hooks.h"

#include <link.h>
#include <sys/mman.h>

enum {
	MAX_PATCHES = 24,
	MAX_PATCH_SIZE = sizeof(uint32_t) + ARCH_JUMP_SIZE
};

/* Only glibc's headers declare it. */
extern struct r_debug _r_debug; // NOLINT(readability-redundant-declaration)
#pragma weak _r_debug

/*
 * The loader's symbol tables. dlsym() would find a sanitizer's function before libc's, and is
 * unsafe before constructors have run.
 */
struct library {
	const struct link_map *map;
	const uint32_t *hash_table; /* DT_GNU_HASH, or NULL */
	const Elf64_Sym *symbols;
	const char *names;
};

struct patch_set {
	struct library libc;
	struct patch {
		unsigned char *function;
		hook_function *hook;
	} list[MAX_PATCHES];
	size_t count;
	uintptr_t start, end;
	bool incomplete;
};

/*
 * The loader relocates `d_ptr` unless the dynamic section is read-only. Of the two possible
 * addresses, the correct one is nearer to that section.
 */
static const void *get_table(const struct link_map *map, const Elf64_Dyn *entry)
{
	uintptr_t address = entry->d_un.d_ptr;
	long distance = (long)(address - (uintptr_t)map->l_ld);
	bool is_absolute = __builtin_labs(distance) <= __builtin_labs(distance + (long)map->l_addr);

	return (const void *)(is_absolute ? address : map->l_addr + address);
}

static struct library read_library(const struct link_map *map)
{
	struct library library = {map};

	for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_GNU_HASH)
			library.hash_table = get_table(map, entry);
		else if (entry->d_tag == DT_SYMTAB)
			library.symbols = get_table(map, entry);
		else if (entry->d_tag == DT_STRTAB)
			library.names = get_table(map, entry);
	}
	return library;
}

/* DT_GNU_HASH: four header words, a Bloom filter, buckets, and hashes whose bit 0 ends a chain. */
static const Elf64_Sym *find_symbol(const struct library *library, const char *name)
{
	const uint32_t *table = library->hash_table;

	if (!table)
		return NULL;

	const uint32_t *buckets = table + 4 + 2 * table[2], *hashes = buckets + table[0] - table[1];
	uint32_t hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + (unsigned char)*c;
	for (uint32_t i = buckets[hash % table[0]]; i; i = hashes[i] & 1 ? 0 : i + 1)
		if ((hashes[i] | 1) == (hash | 1) &&
		    !strcmp(library->names + library->symbols[i].st_name, name))
			return &library->symbols[i];
	return NULL;
}

static const struct link_map *find_libc(void)
{
	for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map;
	     map = map->l_next) {
		const char *slash = strrchr(map->l_name, '/');

		if (slash && !strcmp(slash, "/libc.so.6"))
			return map;
	}
	return NULL;
}

static void add_patch(struct patch_set *set, const char *name, hook_function *hook)
{
	const Elf64_Sym *symbol = find_symbol(&set->libc, name);

	if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
	    symbol->st_size < MAX_PATCH_SIZE || set->count == COUNT(set->list)) {
		set->incomplete = true;
		return;
	}

	uintptr_t function = set->libc.map->l_addr + symbol->st_value;

	set->list[set->count++] = (struct patch){(unsigned char *)function, hook};
	if (!set->start || function < set->start)
		set->start = function;
	if (function + MAX_PATCH_SIZE > set->end)
		set->end = function + MAX_PATCH_SIZE;
}

static bool apply_patch(const struct patch *patch)
{
	unsigned char *site = patch->function, code[ARCH_JUMP_SIZE];
	/* Reading with a write causes one page fault instead of two. */
	unsigned char first = __atomic_exchange_n(site, 0, __ATOMIC_RELAXED);
	uint32_t instruction;

	*site = first;
	memcpy(&instruction, site, sizeof instruction);
	if (instruction == ARCH_LANDING_PAD)
		site += sizeof instruction;
	if (!arch_encode_jump(code, (uintptr_t)site, (uintptr_t)patch->hook))
		return false;
	memcpy(site, code, sizeof code);
	__builtin___clear_cache((char *)site, (char *)site + sizeof code);
	return true;
}

bool patch_libc(void)
{
	const struct link_map *libc = find_libc();

	if (!libc)
		return false;

	struct patch_set set = {read_library(libc)};
	unsigned patched_traits = INTERNAL | (find_symbol(&set.libc, "stat") ? NEW_STAT : OLD_STAT);

#define HOOK(name, traits, ...) \
	if ((traits)&patched_traits) \
		add_patch(&set, #name, hook_##name);
#define CUSTOM(name, traits) HOOK(name, traits, )
#include "shim/hooks.def"

	/* Keep PROT_EXEC throughout, since a security policy could forbid restoring it. */
	for (uintptr_t page = SMALLEST_PAGE; page <= LARGEST_PAGE && set.count; page *= 4) {
		uintptr_t start = set.start & ~(page - 1);

		if (bypass_syscall(mprotect, start, set.end - start,
		                   PROT_READ | PROT_WRITE | PROT_EXEC))
			continue;
		for (size_t i = 0; i < set.count; i++)
			set.incomplete |= !apply_patch(&set.list[i]);
		bypass_syscall(mprotect, start, set.end - start, PROT_READ | PROT_EXEC);
		return !set.incomplete;
	}
	return false;
}
