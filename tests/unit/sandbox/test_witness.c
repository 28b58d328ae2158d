/* Events and shells' complaints, as they may come from a sandbox that is not to be believed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "net/dns.h"
#include "sandbox/observe/event_reader.h"
#include "sandbox/observe/shell_errors.h"

static const struct strlist no_secrets;
static const struct output no_outputs[3];

static void hear(struct event_reader *event_reader, struct event event)
{
	AUTO_BUFFER struct buffer body = { 0 };

	assert_int_equal(wire_encode(event_codec, &event, &body), 0);
	assert_int_equal(
		event_reader_feed(event_reader, &(struct frame){ .size = (uint32_t)body.size,
								 .body = body.data }),
		0);
}

static void older_supervisor_leaves_every_topic_uncovered(void **state)
{
	struct event_reader *event_reader = event_reader_new(OBSERVE_PATHS, &no_secrets);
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
		hear(event_reader, (struct event){ .topic = topic, .kind = 99, .command = 7 });
	hear(event_reader, (struct event){ .flags = EVENT_AMENDS, .command = 7 });
	assert_int_equal(seen->command_count, 1);
	assert_int_equal(seen->commands[0].by.command, NO_COMMAND);
	assert_string_equal(seen->commands[0].path, "");
	assert_int_equal(seen->contacts[0].kind, CONTACT_OTHER);
	assert_int_equal(seen->escapes[0].kind, ESCAPE_KERNEL);
	assert_string_equal(seen->escapes[0].call, "");
	event_reader_free(event_reader);
}

static int note_name(void *names, const char *name)
{
	return buffer_printf(names, "%s ", name);
}

static void only_a_shells_complaint_names_a_program(void **state)
{
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };

	(void)state;
	buffer_printf(&output, "sh: 1: a: not found\n./x.sh: line 3: b: command not found\r\n"
			       "/bin/sh: c: not found\nsh: 4: exec: d: not found\n"
			       "checking for foo: not found\nwarning: config: not found\n"
			       "not found\n: not found\nsh: 1: ./e: not found\n"
			       "zsh:1: command not found: f");
	assert_int_equal(find_shell_errors(&output, note_name, &names), 0);
	assert_string_equal(buffer_text(&names), "a b c d f ");
}

static void question_is_read_only_when_it_is_whole(void **state)
{
	static const uint8_t over_tcp[] = "\0\x16id\1\0\0\1\0\0\0\0\0\0\1a\2bc\0\0\1\0\1";
	const size_t size = sizeof(over_tcp) - 1;
	char name[DNS_NAME_SIZE];

	(void)state;
	assert_true(dns_read_question(over_tcp, size, name));
	assert_true(dns_read_question(over_tcp + 2, size - 2, name));
	assert_string_equal(name, "a.bc");
	for (size_t cut = 0; cut < size; cut++)
		assert_false(dns_read_question(over_tcp, cut, name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(older_supervisor_leaves_every_topic_uncovered),
		cmocka_unit_test(nonsense_gives_no_wild_index_and_no_null_text),
		cmocka_unit_test(only_a_shells_complaint_names_a_program),
		cmocka_unit_test(question_is_read_only_when_it_is_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
