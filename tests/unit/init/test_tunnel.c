#include "init/tunnel.h"

#include <endian.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "base/io.h"

/* Spelled out again, because supervisors that are already in containers depend on them. */
enum { OPEN = 50, DATA = 51, CREDIT = 52, WINDOW = 256 << 10 };

#define BULK (4U << 20)

/* Both ends of one stream, and both ends of a request of a socket and a pipe each way. */
enum { SOCKET, TO_SERVER, TO_CLIENT, CHANNELS };

struct fixture {
	struct tunnel near;
	struct tunnel far;
	int client[CHANNELS];
	int server[MAX_PASSED_FDS];
	uint32_t last_frame;
};

static void accept_request(void *context, int fds[MAX_PASSED_FDS])
{
	struct fixture *fixture = context;

	close_fds(fixture->server, MAX_PASSED_FDS);
	memcpy(fixture->server, fds, sizeof(fixture->server));
}

static void note_frame(void *context, const struct frame *frame)
{
	((struct fixture *)context)->last_frame = frame->type;
}

/* Turns both ends until neither has anything to do. Returns whether the stream is still open. */
static bool turn(struct fixture *fixture)
{
	AUTO_LOOP struct loop loop = { 0 };
	int status;

	do {
		loop_begin(&loop);
		loop_wake_at(&loop, 0);
		tunnel_watch(&fixture->near, &loop);
		tunnel_watch(&fixture->far, &loop);
		assert_int_equal(loop_wait(&loop), 0);
		status = tunnel_step(&fixture->near, &loop);
		status |= tunnel_step(&fixture->far, &loop);
	} while (loop_had_events(&loop));
	return status == 0;
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
	int fds[MAX_PASSED_FDS];

	if (!fixture)
		return -1;
	memset(fds, -1, sizeof(fds));
	memset(fixture->server, -1, sizeof(fixture->server));
	fixture->far = (struct tunnel){ .on_request = accept_request,
					.on_frame = note_frame,
					.context = fixture };
	TRY(make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK, &fixture->near.in, &fixture->far.in));
	fixture->near.out = fcntl(fixture->near.in, F_DUPFD_CLOEXEC, 0);
	fixture->far.out = fcntl(fixture->far.in, F_DUPFD_CLOEXEC, 0);
	TRY(make_socket_pair(SOCK_STREAM, &fixture->client[SOCKET], &fds[SOCKET]));
	TRY(make_pipe(&fds[TO_SERVER], &fixture->client[TO_SERVER]));
	TRY(make_pipe(&fixture->client[TO_CLIENT], &fds[TO_CLIENT]));
	TRY(tunnel_forward(&fixture->near, fds));
	turn(fixture);
	for (int i = 0; i < CHANNELS; i++)
		TRY(set_nonblocking(fixture->client[i]) | set_nonblocking(fixture->server[i]));
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;

	tunnel_close(&fixture->near);
	tunnel_close(&fixture->far);
	close_fds(fixture->client, CHANNELS);
	close_fds(fixture->server, MAX_PASSED_FDS);
	return 0;
}

#define TUNNEL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void assert_carries(struct fixture *fixture, int from, int to)
{
	char got[8] = "";

	assert_int_equal(write(from, "hello", 5), 5);
	assert_true(turn(fixture));
	assert_int_equal(read(to, got, sizeof(got)), 5);
	assert_string_equal(got, "hello");
}

static bool has_ended(int fd)
{
	char byte;

	return read(fd, &byte, 1) == 0;
}

/* Writes a pattern until nothing more is taken. Returns how much was. */
static size_t fill(struct fixture *fixture, int fd, size_t from)
{
	char bytes[64 * 251];
	size_t at = from;
	ssize_t size;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (char)(i % 251);
	while (at - from < BULK && (size = write(fd, bytes + at % 251, sizeof(bytes) - 251)) > 0) {
		at += (size_t)size;
		turn(fixture);
	}
	return at - from;
}

/* Checks the pattern until nothing more comes. Returns how much did. */
static size_t empty(struct fixture *fixture, int fd, size_t from)
{
	unsigned char bytes[16384];
	size_t at = from;

	for (ssize_t size; (size = read(fd, bytes, sizeof(bytes))) > 0; turn(fixture))
		for (ssize_t i = 0; i < size; i++)
			assert_int_equal(bytes[i], at++ % 251);
	return at - from;
}

/* As a peer that keeps no rules would. */
static void inject(struct tunnel *from, uint32_t type, uint32_t channel, const void *bytes,
		   size_t size)
{
	const uint32_t header[] = { htole32((uint32_t)(sizeof(channel) + size)), htole32(type),
				    htole32(channel) };

	assert_int_equal(buffer_append(&from->outbox, header, sizeof(header)), 0);
	assert_int_equal(buffer_append(&from->outbox, bytes, size), 0);
}

static void each_descriptor_gets_a_like_one_at_the_far_end(void **state)
{
	struct fixture *fixture = *state;

	assert_carries(fixture, fixture->client[SOCKET], fixture->server[SOCKET]);
	assert_carries(fixture, fixture->server[SOCKET], fixture->client[SOCKET]);
	assert_carries(fixture, fixture->client[TO_SERVER], fixture->server[TO_SERVER]);
	assert_carries(fixture, fixture->server[TO_CLIENT], fixture->client[TO_CLIENT]);
	assert_int_equal(fixture->server[CHANNELS], -1);
}

static void stalled_channel_holds_up_no_other_and_loses_nothing(void **state)
{
	struct fixture *fixture = *state;

	for (size_t at = 0, size; at < BULK; at += size) {
		size = fill(fixture, fixture->server[TO_CLIENT], at);
		assert_in_range(size, WINDOW / 2, BULK - 1);
		assert_carries(fixture, fixture->server[SOCKET], fixture->client[SOCKET]);
		assert_carries(fixture, fixture->client[TO_SERVER], fixture->server[TO_SERVER]);
		assert_int_equal(empty(fixture, fixture->client[TO_CLIENT], at), size);
	}
}

static void half_close_leaves_the_other_way_open(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(shutdown(fixture->client[SOCKET], SHUT_WR), 0);
	turn(fixture);
	assert_true(has_ended(fixture->server[SOCKET]));
	assert_carries(fixture, fixture->server[SOCKET], fixture->client[SOCKET]);
}

static void end_comes_after_all_the_data(void **state)
{
	struct fixture *fixture = *state;
	const size_t size = fill(fixture, fixture->server[SOCKET], 0);

	close_fd(&fixture->server[SOCKET]);
	turn(fixture);
	assert_int_equal(empty(fixture, fixture->client[SOCKET], 0), size);
	assert_true(has_ended(fixture->client[SOCKET]));
}

static void reader_that_leaves_breaks_the_writers_pipe(void **state)
{
	struct fixture *fixture = *state;

	fill(fixture, fixture->server[TO_CLIENT], 0);
	close_fd(&fixture->client[TO_CLIENT]);
	assert_true(turn(fixture));
	assert_int_equal(write(fixture->server[TO_CLIENT], "x", 1), -1);
	assert_int_equal(errno, EPIPE);
}

static void client_that_goes_hangs_up_even_a_stalled_socket(void **state)
{
	struct fixture *fixture = *state;
	struct pollfd watch = { .fd = fixture->server[SOCKET] };

	fill(fixture, fixture->server[SOCKET], 0);
	close_fds(fixture->client, CHANNELS);
	assert_true(turn(fixture));
	assert_int_equal(poll(&watch, 1, 0), 1);
	assert_true(watch.revents & POLLHUP);
	assert_true(LIST_EMPTY(&fixture->near.channels) && LIST_EMPTY(&fixture->far.channels));
}

static void what_had_arrived_is_delivered_after_the_stream_ends(void **state)
{
	struct fixture *fixture = *state;

	fill(fixture, fixture->server[TO_CLIENT], 0);
	tunnel_close(&fixture->far);
	assert_false(turn(fixture));
	assert_true(empty(fixture, fixture->client[TO_CLIENT], 0) >= WINDOW);
	assert_true(has_ended(fixture->client[TO_CLIENT]) && has_ended(fixture->client[SOCKET]));
}

static void other_frames_pass_and_unknown_channels_are_ignored(void **state)
{
	struct fixture *fixture = *state;

	inject(&fixture->near, DATA, 99, "x", 1);
	assert_int_equal(tunnel_post(&fixture->near, 7, NULL, NULL), 0);
	assert_true(turn(fixture));
	assert_int_equal(fixture->last_frame, 7);
}

static void peer_that_exceeds_its_window_ends_the_stream(void **state)
{
	static const char chunk[WINDOW / 4];
	struct fixture *fixture = *state;

	fill(fixture, fixture->server[TO_CLIENT], 0);
	assert_true(turn(fixture));
	inject(&fixture->far, DATA, 1 + TO_CLIENT, chunk, sizeof(chunk));
	assert_false(turn(fixture));
}

static void credit_for_bytes_never_sent_ends_the_stream(void **state)
{
	struct fixture *fixture = *state;

	inject(&fixture->far, CREDIT, 1 + TO_SERVER, "\1\0\0\0", 4);
	assert_false(turn(fixture));
}

static void far_end_may_open_no_channel(void **state)
{
	struct fixture *fixture = *state;

	inject(&fixture->far, OPEN, 9, "s", 1);
	assert_false(turn(fixture));
}

static void request_of_too_many_channels_ends_the_stream(void **state)
{
	struct fixture *fixture = *state;
	char kinds[MAX_PASSED_FDS + 1];

	memset(kinds, 's', sizeof(kinds));
	inject(&fixture->near, OPEN, 9, kinds, sizeof(kinds));
	assert_false(turn(fixture));
}

static void frame_that_names_no_channel_ends_the_stream(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(tunnel_post(&fixture->far, DATA, NULL, NULL), 0);
	assert_false(turn(fixture));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TUNNEL_TEST(each_descriptor_gets_a_like_one_at_the_far_end),
		TUNNEL_TEST(stalled_channel_holds_up_no_other_and_loses_nothing),
		TUNNEL_TEST(half_close_leaves_the_other_way_open),
		TUNNEL_TEST(end_comes_after_all_the_data),
		TUNNEL_TEST(reader_that_leaves_breaks_the_writers_pipe),
		TUNNEL_TEST(client_that_goes_hangs_up_even_a_stalled_socket),
		TUNNEL_TEST(what_had_arrived_is_delivered_after_the_stream_ends),
		TUNNEL_TEST(other_frames_pass_and_unknown_channels_are_ignored),
		TUNNEL_TEST(peer_that_exceeds_its_window_ends_the_stream),
		TUNNEL_TEST(credit_for_bytes_never_sent_ends_the_stream),
		TUNNEL_TEST(far_end_may_open_no_channel),
		TUNNEL_TEST(request_of_too_many_channels_ends_the_stream),
		TUNNEL_TEST(frame_that_names_no_channel_ends_the_stream),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
