#include "support/temp_dir.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "fs/transfer/fingerprint.h"

static uint64_t of_file(const char *path, uint64_t key)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t result;
	struct stat st;

	assert_int_equal(fstat(fd, &st), 0);
	assert_int_equal(fingerprint_file(&(struct fingerprint_key){ { key, 0 } }, fd,
					  (uint64_t)st.st_size, &result),
			 0);
	return result;
}

/* PYTHONHASHSEED=0 python3 -c 'print(hex(hash(bytes(8) + b"stored baselines!") % 2**64))' */
static void hash_is_siphash_1_3(void **state)
{
	(void)state;
	assert_int_equal(
		fingerprint_bytes(&(struct fingerprint_key){ 0 }, 0, "stored baselines!", 17),
		UINT64_C(0xd6773dfe409da61));
}

static void holes_equal_zeros(void **state)
{
	(void)state;
	shell("truncate -s 1000000 sparse; echo x >>sparse; truncate -s 3M sparse;"
	      "cp --sparse=never sparse dense");
	assert_int_equal(of_file("sparse", 1), of_file("dense", 1));
}

static void key_and_place_of_data_count(void **state)
{
	(void)state;
	shell("echo x >early; truncate -s 128K early;"
	      "truncate -s 64K late; echo x >>late; truncate -s 128K late");
	assert_int_not_equal(of_file("early", 1), of_file("late", 1));
	assert_int_not_equal(of_file("early", 1), of_file("early", 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hash_is_siphash_1_3),
		TEMP_DIR_TEST(holes_equal_zeros),
		TEMP_DIR_TEST(key_and_place_of_data_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
