#include "base/relay.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "base/descriptor.h"
#include "base/io.h"

#define BULK (3U << 20)

/* The test writes `in` and reads `out`. The relay's own two descriptors are left blocking. */
struct fixture {
	int in;
	int source;
	int sink;
	int out;
	struct relay relay;
};

#define AUTO_FIXTURE AUTO(fixture_release)

static void fixture_release(struct fixture *fixture)
{
	relay_release(&fixture->relay);
	close_fds((int[]){ fixture->in, fixture->source, fixture->sink, fixture->out }, 4);
}

static void record(void *buffer, const char *bytes, size_t size)
{
	assert_int_equal(buffer_append(buffer, bytes, size), 0);
}

static struct fixture make_fixture(bool to_socket, struct buffer *tapped)
{
	struct fixture fixture = { 0 };

	assert_int_equal(make_pipe(&fixture.source, &fixture.in), 0);
	assert_int_equal(to_socket ? make_socket_pair(SOCK_STREAM, &fixture.out, &fixture.sink)
				   : make_pipe(&fixture.out, &fixture.sink),
			 0);
	assert_int_equal(set_nonblocking(fixture.in) | set_nonblocking(fixture.out), 0);
	relay_start(&fixture.relay, fixture.source, fixture.sink, tapped ? record : NULL, tapped);
	return fixture;
}

/* Until it would have to wait. */
static void turn(struct relay *relay)
{
	AUTO_LOOP struct loop loop = { 0 };

	do {
		loop_begin(&loop);
		loop_wake_at(&loop, 0);
		relay_watch(relay, &loop);
		assert_int_equal(loop_wait(&loop), 0);
		relay_step(relay, &loop);
	} while (loop_had_events(&loop));
}

static void collect(int fd, struct buffer *got)
{
	char bytes[16384];

	for (ssize_t size; (size = read(fd, bytes, sizeof(bytes))) > 0;)
		record(got, bytes, (size_t)size);
}

static char *make_bulk(void)
{
	char *bytes = malloc(BULK);

	assert_non_null(bytes);
	for (size_t i = 0; i < BULK; i++)
		bytes[i] = (char)(i % 251);
	return bytes;
}

static void assert_delivers(struct fixture *fixture, const char *bulk)
{
	AUTO_BUFFER struct buffer got = { 0 };

	for (size_t sent = 0; !relay_has_ended(&fixture->relay);) {
		ssize_t size = write(fixture->in, bulk + sent, BULK - sent);

		if (size > 0 && (sent += (size_t)size) == BULK)
			close_fd(&fixture->in);
		turn(&fixture->relay);
		collect(fixture->out, &got);
	}
	assert_int_equal(fixture->relay.state, RELAY_DONE);
	assert_int_equal(got.size, BULK);
	assert_memory_equal(got.data, bulk, BULK);
}

static void bulk_passes_exactly_to_a_pipe_or_a_socket_tapped_or_not(void **state)
{
	AUTO_FREE char *bulk = make_bulk();

	(void)state;
	for (int way = 0; way < 4; way++) {
		AUTO_BUFFER struct buffer tapped = { 0 };
		AUTO_FIXTURE struct fixture fixture =
			make_fixture(way & 1, way & 2 ? &tapped : NULL);

		assert_delivers(&fixture, bulk);
		assert_false(fcntl(fixture.sink, F_GETFL) & O_NONBLOCK);
		assert_int_equal(fixture.relay.taken, BULK);
		assert_int_equal(tapped.size, way & 2 ? BULK : 0);
		assert_memory_equal(buffer_text(&tapped), bulk, tapped.size);
	}
}

static void file_is_delivered_from_its_offset(void **state)
{
	AUTO_CLOSE int file = memfd_create("source", MFD_CLOEXEC);
	AUTO_FIXTURE struct fixture fixture = make_fixture(false, NULL);
	AUTO_FREE char *bulk = make_bulk();

	(void)state;
	assert_int_equal(write_all(file, "read", 4), 0);
	assert_int_equal(pwrite(file, bulk, BULK, 4), BULK);
	relay_start(&fixture.relay, file, fixture.sink, NULL, NULL);
	assert_delivers(&fixture, bulk);
}

static void bytes_fake_supervisor_for_a_source(void **state)
{
	AUTO_FIXTURE struct fixture fixture = make_fixture(true, NULL);
	AUTO_FREE char *bulk = make_bulk();

	(void)state;
	assert_int_equal(set_nonblocking(fixture.sink), 0);
	assert_int_equal(relay_start_bytes(&fixture.relay, bulk, BULK, fixture.sink), 0);
	assert_delivers(&fixture, bulk);
}

static void sink_that_is_not_read_stalls_the_source_and_not_the_loop(void **state)
{
	AUTO_FREE char *bulk = make_bulk();

	(void)state;
	for (int way = 0; way < 4; way++) {
		AUTO_BUFFER struct buffer tapped = { 0 };
		AUTO_FIXTURE struct fixture fixture =
			make_fixture(way & 1, way & 2 ? &tapped : NULL);

		while (fixture.relay.taken < BULK && write(fixture.in, bulk, BULK) > 0)
			turn(&fixture.relay);
		assert_int_equal(fixture.relay.state, RELAY_FLOWING);
		assert_true(fixture.relay.taken < BULK);
	}
}

static void short_writes_share_the_slots_of_a_pipe(void **state)
{
	AUTO_FIXTURE struct fixture fixture = make_fixture(false, NULL);

	(void)state;
	for (int i = 0; i < 1000; i++) {
		assert_int_equal(write(fixture.in, "line\n", 5), 5);
		turn(&fixture.relay);
	}
	close_fd(&fixture.in);
	turn(&fixture.relay);
	assert_int_equal(fixture.relay.state, RELAY_DONE);
}

static void cut_delivers_what_was_written_before_it(void **state)
{
	AUTO_FIXTURE struct fixture fixture = make_fixture(false, NULL);
	AUTO_BUFFER struct buffer got = { 0 };

	(void)state;
	assert_int_equal(write(fixture.in, "before", 6), 6);
	assert_int_equal(relay_cut(&fixture.relay), 6);
	assert_int_equal(write(fixture.in, "after", 5), 5);
	turn(&fixture.relay);
	collect(fixture.out, &got);
	assert_int_equal(fixture.relay.state, RELAY_DONE);
	assert_string_equal(buffer_text(&got), "before");
}

static void reader_that_leaves_is_noticed_with_nothing_to_write(void **state)
{
	AUTO_FIXTURE struct fixture fixture = make_fixture(false, NULL);

	(void)state;
	close_fd(&fixture.out);
	turn(&fixture.relay);
	assert_int_equal(fixture.relay.state, RELAY_SINK_GONE);
}

static void failure_says_which_side_and_why(void **state)
{
	AUTO_CLOSE int directory = open("/", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
	AUTO_FIXTURE struct fixture fixture = make_fixture(false, NULL);

	(void)state;
	relay_start(&fixture.relay, directory, fixture.sink, NULL, NULL);
	turn(&fixture.relay);
	assert_int_equal(fixture.relay.state, RELAY_READ_FAILED);
	assert_int_equal(fixture.relay.cause, EISDIR);

	assert_int_equal(write(fixture.in, "x", 1), 1);
	relay_start(&fixture.relay, fixture.source, full, NULL, NULL);
	turn(&fixture.relay);
	assert_int_equal(fixture.relay.state, RELAY_WRITE_FAILED);
	assert_int_equal(fixture.relay.cause, ENOSPC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bulk_passes_exactly_to_a_pipe_or_a_socket_tapped_or_not),
		cmocka_unit_test(file_is_delivered_from_its_offset),
		cmocka_unit_test(bytes_fake_supervisor_for_a_source),
		cmocka_unit_test(sink_that_is_not_read_stalls_the_source_and_not_the_loop),
		cmocka_unit_test(short_writes_share_the_slots_of_a_pipe),
		cmocka_unit_test(cut_delivers_what_was_written_before_it),
		cmocka_unit_test(reader_that_leaves_is_noticed_with_nothing_to_write),
		cmocka_unit_test(failure_says_which_side_and_why),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
