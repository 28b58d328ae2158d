#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "workflow/build/detect/elf_file.h"

#define HEADERS 1024

/* A copy of the test library itself, which is a small shared object. */
static int copy_library(void)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	const int fd = memfd_create("library", MFD_CLOEXEC);
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_NEXT, "_assert_true"), &library));
	assert_int_equal(read_file(AT_FDCWD, library.dli_fname, ELF_MAX_TABLE, &bytes), 0);
	assert_int_equal(write_all(fd, bytes.data, bytes.size), 0);
	return fd;
}

static int status_of(int fd)
{
	AUTO_ELF_FILE struct elf_file file = { 0 };

	return elf_file_read(fd, "it", &file, NULL);
}

static void a_program_names_its_loader_and_libraries(void **state)
{
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	AUTO_ELF_FILE struct elf_file file = { 0 };

	(void)state;
	assert_int_equal(elf_file_read(fd, "it", &file, NULL), 0);
	assert_false(file.is_shared_object);
	assert_int_equal(access(file.loader, X_OK), 0);
	assert_true(strlist_has(&file.needed, "libc.so.6"));
}

static void a_shared_object_names_what_it_defines(void **state)
{
	AUTO_CLOSE int fd = copy_library();
	AUTO_ELF_FILE struct elf_file file = { 0 };

	(void)state;
	assert_int_equal(elf_file_read(fd, "it", &file, NULL), 0);
	assert_true(file.is_shared_object);
	assert_true(strlist_has(&file.exports, "_assert_true"));
	assert_false(strlist_has(&file.exports, "malloc"));
}

static void a_damaged_file_is_read_or_refused(void **state)
{
	AUTO_CLOSE int fd = copy_library();

	(void)state;
	for (off_t at = 0; at < HEADERS; at++) {
		char byte;
		int status;

		assert_int_equal(pread(fd, &byte, 1, at), 1);
		assert_int_equal(pwrite(fd, "\xff", 1, at), 1);
		status = status_of(fd);
		assert_true(status == 0 || status == VITRO_E_BAD_INPUT);
		assert_int_equal(pwrite(fd, &byte, 1, at), 1);
	}
	for (off_t size = HEADERS; size-- > 0;) {
		assert_int_equal(ftruncate(fd, size), 0);
		assert_int_equal(status_of(fd), VITRO_E_BAD_INPUT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_names_its_loader_and_libraries),
		cmocka_unit_test(a_shared_object_names_what_it_defines),
		cmocka_unit_test(a_damaged_file_is_read_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
