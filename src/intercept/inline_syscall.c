#include "intercept/inline_syscall.h"

#include "intercept/bypass_syscall.h"
#include "intercept/syscall_table.h"

#include <sys/mman.h>

enum {
	MAX_SETUP_SIZE = 48 /* bytes from loading the call number to the system call */
};

static uint32_t read_word(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof word);
	return word;
}

#if defined(__x86_64__)

/* The size of a ModRM byte with its SIB byte and displacement. */
static size_t get_operand_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7;
	bool has_sib = mode != 3 && base == 4;

	if (has_sib)
		base = modrm[1] & 7;
	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

/* Returns the size of an instruction that can load an argument, or 0 for any other. */
static size_t get_move_size(const uint8_t *code)
{
	size_t rex_size = (*code & 0xf0) == 0x40;
	const uint8_t *opcode = code + rex_size;

	switch (*opcode) {
	case 0x09: /* or, xor, movsxd, mov, lea */
	case 0x31:
	case 0x33:
	case 0x63:
	case 0x89:
	case 0x8b:
	case 0x8d:
		return rex_size + 1 + get_operand_size(opcode + 1);
	case 0x83: /* arithmetic with an 8-bit immediate */
		return rex_size + 2 + get_operand_size(opcode + 1);
	case 0x81: /* with a 32-bit immediate; mov */
	case 0xc7:
		return rex_size + 5 + get_operand_size(opcode + 1);
	case 0x6a: /* push imm8 */
		return 2;
	case 0x58 ... 0x5f: /* pop */
		return rex_size + 1;
	case 0xb8 ... 0xbf: /* mov reg, imm */
		return rex_size + (rex_size && *code & 8 ? 9 : 5);
	default:
		return 0;
	}
}

/* Whether the instruction loads rax with the number of a traced call, or with a variable. */
static bool loads_call_number(const uint8_t *code)
{
	if (code[0] == 0xb8)
		return syscall_table_find(0, read_word(code + 1));
	if (code[0] == 0x6a && code[2] == 0x58)
		return syscall_table_find(0, code[1]);
	if (code[0] == 0x48 && code[1] == 0xc7 && code[2] == 0xc0)
		return syscall_table_find(0, read_word(code + 3));
	return ((code[0] & 0xfb) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 0xc0) ||
	       (code[0] == 0x48 && code[1] == 0x8b && (code[2] == 0x45 || code[2] == 0x44));
}

/* The `syscall` opcode also occurs inside other instructions, so this checks what precedes it. */
static bool is_file_syscall(const uint8_t *code, const uint8_t *instruction)
{
	const uint8_t *start =
		instruction - code > MAX_SETUP_SIZE ? instruction - MAX_SETUP_SIZE : code;

	for (; start + 3 <= instruction; start++) {
		const uint8_t *next = start;

		if (start + get_move_size(start) > instruction || !loads_call_number(start))
			continue;
		for (size_t size; next < instruction && (size = get_move_size(next));)
			next += size;
		if (next == instruction)
			return true;
	}
	return false;
}

static bool scan_code(const uint8_t *code, size_t size)
{
	for (size_t i = 0; i + 2 <= size; i++)
		if (code[i + 1] == 0x05 && code[i] == 0x0f && is_file_syscall(code, code + i))
			return true;
	return false;
}

#else

static bool is_file_syscall(const uint8_t *code, const uint8_t *instruction)
{
	for (size_t distance = 4;
	     distance <= MAX_SETUP_SIZE && distance <= (size_t)(instruction - code);
	     distance += 4) {
		uint32_t word = read_word(instruction - distance);

		if ((word & 0x7fe0001f) == 0x52800008) /* movz x8, number */
			return syscall_table_find(0, word >> 5 & 0xffff);
	}
	return true;
}

static bool scan_code(const uint8_t *code, size_t size)
{
	const uint32_t svc = 0xd4000001;

	for (size_t i = 0; i + 4 <= size; i += 4)
		if (read_word(code + i) == svc && is_file_syscall(code, code + i))
			return true;
	return false;
}

#endif

bool inline_syscall_scan(long fd, uint64_t offset, uint64_t size)
{
	struct stat status = {0};

	if (bypass_syscall(fstat, fd, &status) || offset > (uint64_t)status.st_size ||
	    size > status.st_size - offset)
		return false;

	long address =
		arch_syscall(SYS_mmap, 0, (long)(offset + size), PROT_READ, MAP_PRIVATE, fd, 0);

	if (syscall_failed(address))
		return false;

	bool is_found = scan_code((const uint8_t *)address + offset, size);

	bypass_syscall(munmap, address, offset + size);
	return is_found;
}
