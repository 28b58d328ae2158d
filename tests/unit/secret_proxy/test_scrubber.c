#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "secret_proxy/websocket.h"

#define VALUE "sk-0123456789abcdef"
#define PLACEHOLDER "sk-zzzzzzzzzzzzzzzz"

#define SCRUBBER(name)                                       \
	AUTO(scrubber_release) struct scrubber name = { 0 }; \
	assert_int_equal(scrubber_add(&(name), VALUE, PLACEHOLDER), 0)

static void what_is_held_back_does_not_depend_on_the_value(void **state)
{
	char right[] = "guess: sk-0123", wrong[] = "guess: xy-9876", event[] = "data: sk-\n\n";
	SCRUBBER(scrubber);

	(void)state;
	assert_int_equal(scrub(&scrubber, right, strlen(right), false), strlen("guess: "));
	assert_int_equal(scrub(&scrubber, wrong, strlen(wrong), false), strlen("guess: "));
	assert_int_equal(scrub(&scrubber, event, strlen(event), false), strlen(event));
}

static void value_is_found_wherever_an_endless_word_is_cut(void **state)
{
	enum { BEFORE = 4000 };
	SCRUBBER(scrubber);

	(void)state;
	for (size_t cut = BEFORE; cut <= BEFORE + strlen(VALUE); cut++) {
		AUTO_FREE char *text = format_text("%0*d" VALUE "0", BEFORE, 0);
		const ssize_t sent = scrub(&scrubber, text, cut, false);

		assert_in_range(sent, 1, BEFORE);
		assert_true(scrub(&scrubber, text + sent, strlen(text + sent), true) > 0);
		assert_string_equal(text + BEFORE, PLACEHOLDER "0");
	}
}

static void large_frame_is_passed_on_in_fragments(void **state)
{
	static const char header[] = { '\x82', 127, 0, 0, 0, 0, 0, 0x10, 0, 16 };
	AUTO(websocket_release) struct websocket websocket = { 0 };
	AUTO_FREE char *start = format_text("%*s", 1 << 20, "sk-");
	AUTO_BUFFER struct buffer out = { 0 };
	SCRUBBER(scrubber);
	const struct slice pieces[] = { { header, sizeof(header) },
					slice_of(start),
					slice_of(&VALUE[3]) };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		assert_int_equal(websocket_feed(&websocket, &scrubber, pieces[i], &out), 0);
	assert_memory_equal(out.data, "\x02\x7f\0\0\0\0\0\x0f\xff\xfd", sizeof(header));
	assert_string_equal(out.data + sizeof(header) + 0xffffd, "\x80\x13" PLACEHOLDER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_held_back_does_not_depend_on_the_value),
		cmocka_unit_test(value_is_found_wherever_an_endless_word_is_cut),
		cmocka_unit_test(large_frame_is_passed_on_in_fragments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
