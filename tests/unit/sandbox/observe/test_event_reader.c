/* Events as they may come from an untrusted sandbox. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "sandbox/observe/event_reader.h"

static const struct strlist no_secrets;
static const struct output no_outputs[3];

static void feed_event(struct event_reader *event_reader, struct event event)
{
	AUTO_BUFFER struct buffer body = { 0 };

	assert_int_equal(wire_encode(event_codec, &event, &body), 0);
	assert_int_equal(
		event_reader_feed(event_reader, &(struct frame){ .size = (uint32_t)body.size,
								 .body = body.data }),
		0);
}

static void unobserved_command_leaves_every_topic_uncovered(void **state)
{
	struct event_reader *event_reader = event_reader_new(OBSERVE_CHANGES, &no_secrets);
	unsigned total = 0;

	(void)state;
	assert_int_equal(event_reader_finish(event_reader, &(struct termination){ 0 }, no_outputs),
			 0);
	for (size_t i = 0; i < event_reader->events.seen.gap_count; i++)
		total |= (unsigned)event_reader->events.seen.gaps[i].is_total
			 << event_reader->events.seen.gaps[i].topic;
	assert_int_equal(total, (1U << TOPIC_COUNT) - 1);
	event_reader_free(event_reader);
}

static void nonsense_gives_no_wild_index_and_no_null_text(void **state)
{
	struct event_reader *event_reader = event_reader_new(OBSERVE_PATHS, &no_secrets);
	const struct observations *seen = &event_reader->events.seen;

	(void)state;
	for (uint32_t topic = 0; topic <= TOPIC_COUNT; topic++)
		feed_event(event_reader,
			   (struct event){ .topic = topic, .kind = 99, .command = 7 });
	feed_event(event_reader, (struct event){ .flags = EVENT_AMENDS, .command = 7 });
	assert_int_equal(seen->command_count, 1);
	assert_int_equal(seen->commands[0].by.command, NO_COMMAND);
	assert_string_equal(seen->commands[0].path, "");
	assert_int_equal(seen->contacts[0].kind, CONTACT_OTHER);
	assert_int_equal(seen->escapes[0].kind, ESCAPE_KERNEL);
	assert_string_equal(seen->escapes[0].call, "");
	event_reader_free(event_reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unobserved_command_leaves_every_topic_uncovered),
		cmocka_unit_test(nonsense_gives_no_wild_index_and_no_null_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
