/*
 * Generates the BPF program and the system call tables from syscalls.def at build time.
 *
 * libseccomp supplies only the numbers. Its programs cannot compare two arguments, as the bypass
 * token requires, and are several times longer, which slows every start.
 */
#include "base/vector.h"
#include "intercept/bypass_syscall.h"
#include "intercept/syscall_table.h"

#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <seccomp.h>
#include <stdio.h>

enum {
	WORD_BITS = 32,
	FREQUENT_CALL_COUNT = 21
};

static const struct row {
	const char *name, *arguments;
	enum call_action action;
	int number; /* 0 to look it up in libseccomp */
} rows[] = {
#define NEW_CALL(name, number, action, arguments, flags) {#name, arguments, CALL_##action, number},
#define CALL(name, action, arguments, flags) {#name, arguments, CALL_##action},
#include "intercept/syscalls.def"
#undef CALL
};

static const struct family {
	const char *macro, *tables[2];
} families[] = {ARCH_FAMILIES};

/* BPF only jumps forwards, so the program is emitted in reverse. A label counts from its end. */
typedef int label;

static struct sock_filter reversed[BPF_MAXINSNS];
static label length;

static label emit_statement(unsigned code, uint32_t value)
{
	reversed[length] = (struct sock_filter)BPF_STMT(code, value);
	return length++;
}

static label emit_jump(unsigned test, uint32_t value, label if_true, label if_false)
{
	if (length - if_true > UINT8_MAX || length - if_false > UINT8_MAX)
		errx(1, "a BPF jump offset exceeds 255");
	reversed[length] = (struct sock_filter)BPF_JUMP(BPF_JMP | test, value, length - if_true - 1,
	                                                length - if_false - 1);
	return length++;
}

#define LOAD(field) emit_statement(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

/* Both architectures are little-endian. */
static label load_argument(size_t index, bool upper_half)
{
	return emit_statement(BPF_LD | BPF_W | BPF_ABS,
	                      offsetof(struct seccomp_data, args) + index * 8 + upper_half * 4);
}

/* The jump targets for a call whose number has been matched. */
struct verdicts {
	label allow, deny, notify, check_token;
	label check_fstat[4]; /* by the index of the flags argument */
	label check_path, check_connect;
	label check_bitmap; /* X holds the call's bitmap word */
};

static struct verdicts add_verdicts(void)
{
	struct verdicts to;

	to.allow = emit_statement(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	to.deny = emit_statement(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
	to.notify = emit_statement(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);

	emit_jump(BPF_JEQ | BPF_X, 0, to.allow, to.notify);
	load_argument(5, false);
	emit_statement(BPF_MISC | BPF_TAX, 0);
	emit_statement(BPF_ALU | BPF_XOR | BPF_X, 0);
	load_argument(1, false);
	emit_statement(BPF_MISC | BPF_TAX, 0);
	emit_jump(BPF_JEQ, BYPASS_TOKEN_TAG, load_argument(0, false), to.notify);
	to.check_token = load_argument(5, true);

	/* glibc and Rust implement fstat() with a descriptor and AT_EMPTY_PATH. */
	emit_jump(BPF_JSET, 1U << 31, to.check_token, to.allow);

	label if_no_descriptor = load_argument(0, false);

	for (size_t index = 2; index < COUNT(to.check_fstat); index++) {
		emit_jump(BPF_JSET, AT_EMPTY_PATH, if_no_descriptor, to.check_token);
		to.check_fstat[index] = load_argument(index, false);
	}

	emit_jump(BPF_JEQ, 0, to.allow, to.check_token);
	emit_jump(BPF_JEQ, 0, load_argument(1, true), to.check_token);
	to.check_path = load_argument(1, false);

	emit_jump(BPF_JEQ, SYS_CONNECT, to.notify, to.allow);
	to.check_connect = load_argument(0, false);

	emit_jump(BPF_JSET, 1, to.check_token, to.allow);
	emit_statement(BPF_ALU | BPF_RSH | BPF_X, 0);
	emit_statement(BPF_LD | BPF_MEM, 0);
	emit_statement(BPF_MISC | BPF_TAX, 0);
	emit_statement(BPF_ALU | BPF_AND | BPF_K, WORD_BITS - 1);
	LOAD(nr);
	to.check_bitmap = emit_statement(BPF_STX, 0);
	return to;
}

static const struct row *find_row(uint32_t arch, int number)
{
	char *name = seccomp_syscall_resolve_num_arch(arch, number);
	const struct row *found = NULL;

	for (size_t i = 0; i < COUNT(rows); i++)
		if (rows[i].number ? rows[i].number == number : name && !strcmp(rows[i].name, name))
			found = &rows[i];
	free(name);
	return found;
}

static label get_verdict(const struct verdicts *to, uint32_t arch, int number)
{
	const struct row *row = find_row(arch, number);

	if (!row)
		return to->allow;
	if (row->action == CALL_DENY)
		return to->deny;
	if (strstr(row->name, "stat") && strchr(row->arguments, 'f'))
		return to->check_fstat[strcspn(row->arguments, "f")];
	/* With a NULL path it is futimens(). */
	if (!strncmp(row->name, "utimensat", strlen("utimensat")))
		return to->check_path;
	return strcmp(row->name, "socketcall") ? to->check_token : to->check_connect;
}

/* A bitmap selects most calls, at two instructions per nonzero word. */
static label add_bitmap(const struct verdicts *to, uint32_t arch)
{
	label next = to->allow;

	for (int word = CALL_NUMBER_LIMIT / WORD_BITS - 1; word >= 0; word--) {
		uint32_t bits = 0;

		for (int bit = 0; bit < WORD_BITS; bit++)
			if (get_verdict(to, arch, word * WORD_BITS + bit) == to->check_token)
				bits |= 1U << bit;
		if (bits) {
			emit_jump(BPF_JEQ, (uint32_t)word, to->check_bitmap, next);
			next = emit_statement(BPF_LDX | BPF_IMM, bits);
		}
	}
	return emit_statement(BPF_ALU | BPF_RSH | BPF_K, (uint32_t)__builtin_ctz(WORD_BITS));
}

static label add_table(const struct verdicts *to, uint32_t arch)
{
	label next = add_bitmap(to, arch);

	for (int number = CALL_NUMBER_LIMIT - 1; number >= 0; number--) {
		label verdict = get_verdict(to, arch, number);

		if (verdict != to->allow && verdict != to->check_token)
			next = emit_jump(BPF_JEQ, (uint32_t)number, verdict, next);
	}
	return next;
}

/*
 * At installation, the kernel emulates the filter for every number, to cache the calls that are
 * always allowed. That only pays off for the frequent calls, which start at read(). For the others,
 * this instruction, which the emulator does not support, ends the emulation early.
 */
static label end_emulation(void)
{
	return emit_statement(BPF_MISC | BPF_TAX, 0);
}

static label add_frequent_calls(const struct verdicts *to, uint32_t arch, label others)
{
	int first = seccomp_syscall_resolve_name_arch(arch, "read");
	label next = first ? others : to->allow, previous = next;

	for (int number = first; number <= first + FREQUENT_CALL_COUNT; number++) {
		bool allowed = number < first + FREQUENT_CALL_COUNT &&
		               get_verdict(to, arch, number) == to->allow;
		label verdict = allowed ? to->allow : others;

		if (verdict != previous)
			next = emit_jump(BPF_JGE, (uint32_t)number, verdict, next);
		previous = verdict;
	}
	return next;
}

static label add_native(const struct verdicts *to, uint32_t arch)
{
	label known = add_table(to, arch);

	/* Numbers from ARCH_X32_CALL_BASE are x32 calls. Negative numbers are not calls. */
	label unknown = emit_jump(BPF_JGE, 1U << 31, to->allow, to->notify);

	emit_jump(BPF_JEQ, (uint32_t)seccomp_syscall_resolve_name_arch(arch, "openat"),
	          to->check_token, emit_jump(BPF_JGE, ARCH_X32_CALL_BASE, unknown, known));
	add_frequent_calls(to, arch, end_emulation());
	return LOAD(nr);
}

static void print_program(const struct family *family)
{
	length = 0;

	uint32_t native = seccomp_arch_resolve_name(family->tables[0]);
	uint32_t compat = seccomp_arch_resolve_name(family->tables[1]);
	struct verdicts to = add_verdicts();

	add_table(&to, compat);
	LOAD(nr);

	label if_other = emit_jump(BPF_JEQ, compat, end_emulation(), to.notify);

	emit_jump(BPF_JEQ, native, add_native(&to, native), if_other);
	LOAD(arch);

	puts("#define FILTER_PROGRAM \\");
	for (label i = length - 1; i >= 0; i--)
		printf("\t{%#x, %u, %u, %#x}, \\\n", reversed[i].code, reversed[i].jt,
		       reversed[i].jf, reversed[i].k);
	puts("");
}

static void print_tables(const struct family *family)
{
	puts("#define FILTER_TABLES \\");
	for (size_t table = 0; table < COUNT(family->tables); table++) {
		uint32_t arch = seccomp_arch_resolve_name(family->tables[table]);

		printf("\t{%#x, { \\\n", arch);
		for (int number = 0; number < CALL_NUMBER_LIMIT; number++) {
			const struct row *row = find_row(arch, number);

			if (row)
				printf("\t\t[%d] = %td, /* %s */ \\\n", number, row - rows + 1,
				       row->name);
		}
		puts("\t}}, \\");
	}
	puts("");
}

int main(void)
{
	for (size_t i = 0; i < COUNT(rows); i++)
		if (!rows[i].number &&
		    seccomp_syscall_resolve_name(rows[i].name) == __NR_SCMP_ERROR)
			errx(1, "libseccomp does not know %s; version 2.5 or later is needed",
			     rows[i].name);
	puts("/* Generated from src/intercept/syscalls.def. */");
	for (size_t i = 0; i < COUNT(families); i++) {
		printf("#ifdef %s\n", families[i].macro);
		print_program(&families[i]);
		print_tables(&families[i]);
		puts("#endif");
	}
	return fclose(stdout) != 0;
}
