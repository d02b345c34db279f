/* The seccomp filter. With the listener closed, a call that would notify fails with ENOSYS. */
#include "base/vector.h"
#include "filter.generated.h"
#include "intercept/bypass_syscall.h"
#include "trace/seccomp_tracer.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <sys/wait.h>

static bool is_notified(long number, long a, long b, long c, long d, long token)
{
	static struct log_header header;
	int status;

	if (!fork()) {
		if (close(seccomp_tracer_install(&header)))
			_exit(2);
		syscall(SYS_exit_group, arch_syscall(number, a, b, c, d, 0, token) == -ENOSYS);
	}
	assert_true(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) < 2);
	return WEXITSTATUS(status);
}

static long make_token(long a, long b)
{
	return (long)BYPASS_TOKEN_TAG << 32 | (uint32_t)(a ^ b);
}

TEST(token_bypasses_only_its_own_call)
{
	long path = (long)"/", other = (long)"/etc";

	assert_true(is_notified(SYS_openat, AT_FDCWD, path, O_RDONLY, 0, 0));
	assert_false(
		is_notified(SYS_openat, AT_FDCWD, path, O_RDONLY, 0, make_token(AT_FDCWD, path)));
	assert_true(
		is_notified(SYS_openat, AT_FDCWD, other, O_RDONLY, 0, make_token(AT_FDCWD, path)));
	assert_true(
		is_notified(SYS_openat, AT_FDCWD, path, O_RDONLY, 0, (uint32_t)(AT_FDCWD ^ path)));
}

TEST(calls_without_a_path_are_allowed)
{
	assert_false(is_notified(SYS_getpid, 0, 0, 0, 0, 0));
	assert_false(is_notified(SYS_newfstatat, 0, (long)"", 0, AT_EMPTY_PATH, 0));
	assert_false(is_notified(SYS_statx, 0, (long)"", AT_EMPTY_PATH, 0, 0));
	assert_false(is_notified(SYS_utimensat, -1, 0, 0, 0, 0));
	assert_true(is_notified(SYS_statx, AT_FDCWD, (long)"x", AT_EMPTY_PATH, 0, 0));
	assert_true(is_notified(SYS_utimensat, -1, (long)"x", 0, 0, 0));
}

TEST(every_listed_call_notifies)
{
	size_t count = 0;

	for (long number = 0; number < CALL_NUMBER_LIMIT; number++) {
		if (syscall_table_find(0, number)) {
			assert_true(is_notified(number, -1, -1, 0, 0, 0));
			count++;
		}
	}
	assert_true(count > 30);
}

/* Interprets the filter as classic BPF, and returns its verdict. */
static uint32_t evaluate_filter(const struct seccomp_data *data)
{
	static const struct sock_filter code[] = {FILTER_PROGRAM};
	uint32_t a = 0, x = 0, memory = 0;

	for (const struct sock_filter *instruction = code;; instruction++) {
		uint32_t operand = BPF_SRC(instruction->code) == BPF_X ? x : instruction->k;

		switch (BPF_CLASS(instruction->code)) {
		case BPF_RET:
			return instruction->k;
		case BPF_LD:
			memcpy(&a,
			       BPF_MODE(instruction->code) == BPF_MEM
			               ? (char *)&memory
			               : (char *)data + instruction->k,
			       sizeof a);
			break;
		case BPF_LDX:
			x = instruction->k;
			break;
		case BPF_STX:
			memory = x;
			break;
		case BPF_MISC:
			x = a;
			break;
		case BPF_ALU:
			a = BPF_OP(instruction->code) == BPF_AND   ? a & operand
			    : BPF_OP(instruction->code) == BPF_XOR ? a ^ operand
			                                           : a >> operand;
			break;
		default:
			instruction += (BPF_OP(instruction->code) == BPF_JEQ   ? a == operand
			                : BPF_OP(instruction->code) == BPF_JGE ? a >= operand
			                                                       : a & operand)
			                       ? instruction->jt
			                       : instruction->jf;
		}
	}
}

TEST(unlisted_calls_are_allowed_in_both_abis)
{
	static const struct {
		uint32_t arch;
		uint8_t rows[CALL_NUMBER_LIMIT];
	} tables[] = {FILTER_TABLES};

	for (size_t i = 0; i < COUNT(tables); i++) {
		for (int number = -1; number < 2 * CALL_NUMBER_LIMIT; number++) {
			struct seccomp_data data = {number, tables[i].arch, 0, {SYS_CONNECT, 1}};

			assert_int_equal(evaluate_filter(&data) == SECCOMP_RET_ALLOW,
			                 !syscall_table_find(data.arch, number));
		}
	}
	assert_int_equal(
		evaluate_filter(&(struct seccomp_data){ARCH_X32_CALL_BASE, tables[0].arch}),
		SECCOMP_RET_USER_NOTIF);
	assert_int_equal(evaluate_filter(&(struct seccomp_data){0, 1}), SECCOMP_RET_USER_NOTIF);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(token_bypasses_only_its_own_call),
		cmocka_unit_test(calls_without_a_path_are_allowed),
		cmocka_unit_test(every_listed_call_notifies),
		cmocka_unit_test(unlisted_calls_are_allowed_in_both_abis),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
