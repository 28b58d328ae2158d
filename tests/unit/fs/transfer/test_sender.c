#include "support/temp_dir.h"

#include <fcntl.h>
#include <stdio.h>

#include "fs/transfer/sender.h"

#define PIECES (RECORD_MAX_SPANS + 100)
#define STOPPED VITRO_E_REFUSED

struct measure {
	struct sink sink;
	uint64_t data_size;
};

static int measure_and_stop(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	(void)err;
	((struct measure *)sink)->data_size = record_data_size(record);
	return STOPPED;
}

/* The file is in memory, because a disk may take minutes to free so many extents. */
static int send_pieces(off_t step, struct measure *measure)
{
	char path[] = "/dev/shm/vitro-test-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);
	bool is_made = fd >= 0 && ftruncate(fd, (off_t)2 << 40) == 0;
	int status = 0;

	for (off_t i = 0; i < PIECES && is_made; i++)
		is_made = pwrite(fd, "x", 1, i * step) == 1;
	if (is_made)
		status = sender_run(AT_FDCWD, path, &(struct sender_options){ .label = path },
				    &measure->sink, NULL);
	unlink(path);
	assert_true(is_made);
	return status;
}

static void file_in_many_pieces_loses_only_its_small_holes(void **state)
{
	struct measure measure = { .sink.add = measure_and_stop };

	(void)state;
	assert_int_equal(send_pieces(8192, &measure), STOPPED);
	assert_in_range(measure.data_size, PIECES * 4096, PIECES * 8192);
}

static void file_in_many_distant_pieces_is_refused(void **state)
{
	struct measure measure = { .sink.add = measure_and_stop };

	(void)state;
	assert_int_equal(send_pieces(16 << 20, &measure), VITRO_E_TOO_LARGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(file_in_many_pieces_loses_only_its_small_holes),
		cmocka_unit_test(file_in_many_distant_pieces_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
