/* Architecture-specific definitions. */
#pragma once

#include <elf.h>

/* The compiler's macro, then libseccomp's names for the native and the 32-bit ABI. */
#define ARCH_FAMILIES {"__x86_64__", {"x86_64", "x86"}}, {"__aarch64__", {"aarch64", "arm"}},

/* The x32 ABI shares x86-64's AUDIT_ARCH_ value, and numbers its system calls from here. */
#define ARCH_X32_CALL_BASE (1U << 30)

/*
 * Each architecture defines:
 *
 *   ARCH_ELF_MACHINE   the e_machine of programs that can load the shim
 *   ARCH_LANDING_PAD   the instruction required at the target of an indirect call
 *   ARCH_HAS_OLD_CALLS whether it has unlink() as well as unlinkat(), and so on
 *   arch_syscall()     returns the result or -errno, and then clears the sixth argument
 *   arch_encode_jump() writes ARCH_JUMP_SIZE bytes; false if `to` is out of range
 */

#if defined(__x86_64__)

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_LANDING_PAD 0xfa1e0ff3U /* endbr64 */
#define ARCH_JUMP_SIZE 5
#define ARCH_HAS_OLD_CALLS 1

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall\n\txor %%r9d, %%r9d"
	                 : "+a"(number), "+r"(r9)
	                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
	                 : "rcx", "r11", "cc", "memory");
	return number;
}

static inline bool arch_encode_jump(unsigned char *code, uintptr_t from, uintptr_t to)
{
	int64_t distance = (int64_t)(to - from) - ARCH_JUMP_SIZE;
	int32_t operand = (int32_t)distance;

	code[0] = 0xe9;
	__builtin_memcpy(code + 1, &operand, sizeof operand);
	return operand == distance;
}

#elif defined(__aarch64__)

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_LANDING_PAD 0xd503245fU /* bti c */
#define ARCH_JUMP_SIZE 4
#define ARCH_HAS_OLD_CALLS 0

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0\n\tmov x5, xzr"
	                 : "+r"(x0), "+r"(x5)
	                 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4)
	                 : "memory");
	return x0;
}

static inline bool arch_encode_jump(unsigned char *code, uintptr_t from, uintptr_t to)
{
	int64_t words = (int64_t)(to - from) / 4;
	uint32_t instruction = 0x14000000U | ((uint32_t)words & 0x3ffffffU);

	__builtin_memcpy(code, &instruction, sizeof instruction);
	return words >= -(1 << 25) && words < 1 << 25;
}

#else
#error "truedep supports x86-64 and aarch64; add this processor to src/intercept/arch.h"
#endif
