#include "base/frame.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"

static void bytes_codec(struct wire *wire, void *buffer)
{
	wire_buffer(wire, buffer);
}

/* The errno with which a stream of these bytes fails to give a frame. */
static int failure_of(const char *bytes, size_t size, bool ends)
{
	AUTO_INBOX struct inbox inbox = { 0 };
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	struct frame frame;

	assert_int_equal(make_pipe(&reader, &writer), 0);
	assert_int_equal(write_all(writer, bytes, size), 0);
	if (ends)
		close_fd(&writer);
	assert_int_equal(inbox_wait(&inbox, reader, ends ? NEVER : clock_after_ms(20), &frame), -1);
	return errno;
}

static void frames_come_whole_in_pieces_of_any_size(void **state)
{
	AUTO_BUFFER struct buffer stream = { 0 };
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;

	(void)state;
	assert_int_equal(make_pipe(&reader, &writer), 0);
	for (uint32_t i = 0; i < 3; i++)
		assert_int_equal(frame_encode(7 + i, i ? number_codec : NULL, &i, &stream), 0);
	for (size_t piece = 1; piece <= stream.size; piece++) {
		AUTO_INBOX struct inbox inbox = { 0 };
		uint32_t count = 0;
		struct frame frame;

		for (size_t at = 0; at < stream.size; at += piece) {
			size_t size = stream.size - at < piece ? stream.size - at : piece;

			assert_int_equal(write_all(writer, stream.data + at, size), 0);
			assert_int_equal(inbox_fill(&inbox, reader), size);
			for (; inbox_next(&inbox, &frame) > 0; count++) {
				uint32_t number = 0;

				assert_int_equal(frame.type, 7 + count);
				/* The first frame is empty, so it holds no number. */
				assert_int_equal(frame_decode(&frame, number_codec, &number),
						 count ? 0 : -1);
				assert_int_equal(number, count);
			}
		}
		assert_int_equal(count, 3);
	}
}

static void both_ways_to_send_a_number_give_the_same_bytes(void **state)
{
	static const char one[] = "\4\0\0\0\7\0\0\0\x09\0\0\0";
	const uint32_t number = 9;
	AUTO_CLOSE int near = -1;
	AUTO_CLOSE int far = -1;
	char got[2][12];

	(void)state;
	assert_int_equal(make_socket_pair(SOCK_STREAM, &near, &far), 0);
	assert_int_equal(frame_send(near, 7, number_codec, &number), 0);
	assert_int_equal(frame_send_number(near, 7, number), 0);
	assert_int_equal(read_full(far, got, sizeof(got)), sizeof(got));
	assert_memory_equal(got[0], one, sizeof(got[0]));
	assert_memory_equal(got[1], one, sizeof(got[1]));
}

static void sending_to_a_peer_that_has_gone_raises_no_signal(void **state)
{
	AUTO_CLOSE int near = -1;
	int far = -1;

	(void)state;
	assert_int_equal(make_socket_pair(SOCK_STREAM, &near, &far), 0);
	close_fd(&far);
	assert_int_equal(frame_send(near, 1, NULL, NULL), -1);
	assert_int_equal(frame_send_number(near, 1, 1), -1);
	assert_int_equal(errno, EPIPE);
}

static void stream_that_ends_within_a_frame_is_an_error(void **state)
{
	(void)state;
	for (size_t size = 0; size < FRAME_HEADER + 4; size++)
		assert_int_equal(failure_of("\4\0\0\0\7\0\0\0body", size, true), EPIPE);
}

static void peer_that_stalls_meets_the_deadline(void **state)
{
	(void)state;
	assert_int_equal(failure_of("\4\0\0\0\7\0\0\0bo", FRAME_HEADER + 2, false), ETIMEDOUT);
}

static void oversized_frame_is_refused_by_its_header(void **state)
{
	(void)state;
	assert_int_equal(failure_of("\xff\xff\xff\xff\7\0\0\0", FRAME_HEADER, false), EPROTO);
}

static void largest_frame_that_can_be_made_can_be_read(void **state)
{
	AUTO_FREE char *zeros = calloc(1, FRAME_MAX_BODY);
	struct buffer body = { .data = zeros, .size = FRAME_MAX_BODY - sizeof(uint32_t) };
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	(void)state;
	assert_int_equal(frame_encode(1, bytes_codec, &body, &inbox.bytes), 0);
	assert_int_equal(inbox_next(&inbox, &frame), 1);
	assert_int_equal(frame.size, FRAME_MAX_BODY);
	body.size++;
	assert_int_equal(frame_encode(1, bytes_codec, &body, &inbox.bytes), -1);
	assert_int_equal(errno, E2BIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_come_whole_in_pieces_of_any_size),
		cmocka_unit_test(both_ways_to_send_a_number_give_the_same_bytes),
		cmocka_unit_test(sending_to_a_peer_that_has_gone_raises_no_signal),
		cmocka_unit_test(stream_that_ends_within_a_frame_is_an_error),
		cmocka_unit_test(peer_that_stalls_meets_the_deadline),
		cmocka_unit_test(oversized_frame_is_refused_by_its_header),
		cmocka_unit_test(largest_frame_that_can_be_made_can_be_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
