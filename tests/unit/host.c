// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading /proc and ELF files. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "host/elf_file.h"
#include "host/proc.h"
#include "collect/registry/owner.h"
#include "unit.h"

static void a_name_cannot_forge_the_fields_of_stat(void **state)
{
	struct proc_stat stat;

	assert_int_equal(
		proc_parse_stat(
			"9 (a) Z 1 (b) S 44 9 9 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 777 5",
			&stat),
		0);
	assert_string_equal(stat.comm, "a) Z 1 (b");
	assert_int_equal(stat.parent, 44);
	assert_int_equal(stat.start, 777);
	assert_false(stat.ended);

	/* The main thread has gone, and two others run on. */
	assert_int_equal(
		proc_parse_stat("9 (a) Z 1 9 9 0 -1 4 0 0 0 0 0 0 0 0 20 0 3 0 777", &stat), 0);
	assert_true(stat.exiting);
	assert_false(stat.ended);
	assert_int_equal(proc_parse_stat("9 (a) S 1 2", &stat), -EINVAL);
	assert_int_equal(proc_parse_stat(")(", &stat), -EINVAL);
}

static void only_a_process_that_has_gone_has_ended(void **state)
{
	struct rlimit before, none = {};
	struct filter filter = {};
	struct owners owners;
	struct owner *owner;
	bool lives;

	owners_init(&owners, &filter);
	owner = owners_get_thread(&owners, getpid());
	getrlimit(RLIMIT_NOFILE, &before);
	none.rlim_max = before.rlim_max;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &none), 0);
	lives = owners_refresh(&owners, owner) && proc_is_running(getpid());
	setrlimit(RLIMIT_NOFILE, &before);
	assert_true(lives);

	/* No pid is so high. */
	owner->identity.pid = INT32_MAX;
	assert_false(owners_refresh(&owners, owner));
	owners_clear(&owners);
}

static int open_own_code(uint64_t *offset)
{
	uint64_t address = (uintptr_t)proc_parse_stat;
	struct proc_code code;

	assert_int_equal(proc_find_code(getpid(), address, &code), 0);
	*offset = address - code.start + code.offset;
	return open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
}

static void only_the_start_of_a_function_passes(void **state)
{
	struct proc_code code;
	uint64_t offset;
	int fd = open_own_code(&offset);

	assert_int_equal(elf_file_check_function(fd, offset), 0);
	assert_int_equal(elf_file_check_function(fd, offset + 1), -EFAULT);
	assert_int_equal(elf_file_check_function(fd, 0), -EFAULT);
	assert_int_equal(elf_file_check_function(fd, UINT64_MAX), -EFAULT);
	assert_int_equal(proc_find_code(getpid(), (uintptr_t)&log_verbose, &code), -EFAULT);
	close(fd);
}

static void damaged_files_are_survived(void **state)
{
	uint64_t offset;
	int original = open_own_code(&offset), copy = memfd_create("elf", MFD_CLOEXEC);
	unsigned int seed = 1, refused = 0;
	uint8_t head[1024], damaged[sizeof(head)];

	assert_true(sendfile(copy, original, NULL, 1 << 30) > 0);
	assert_int_equal(pread(copy, head, sizeof(head), 0), sizeof(head));
	for (int i = 0; i < 3000; i++) {
		int err;

		memcpy(damaged, head, sizeof(head));
		for (int j = 0; j < 8; j++)
			damaged[rand_r(&seed) % sizeof(head)] = rand_r(&seed);
		assert_int_equal(pwrite(copy, damaged, sizeof(head), 0), sizeof(head));
		err = elf_file_check_function(copy, offset);
		assert_true(!err || err == -EFAULT || err == -ENOEXEC);
		refused += err != 0;
	}
	assert_true(refused > 100);
	assert_int_equal(ftruncate(copy, 10), 0);
	assert_int_equal(elf_file_check_function(copy, offset), -ENOEXEC);
	close(copy);
	close(original);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_cannot_forge_the_fields_of_stat),
		cmocka_unit_test(only_a_process_that_has_gone_has_ended),
		cmocka_unit_test(only_the_start_of_a_function_passes),
		cmocka_unit_test(damaged_files_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
