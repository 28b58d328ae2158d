#include "base/text/text_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "base/io.h"
#include "base/text/decoder.h"

/* `expected` is the text, or the message of the error. */
static void assert_read(const char *bytes, size_t size, int status, const char *expected)
{
	AUTO_CLOSE int file = memfd_create("text", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer text = { 0 };
	struct vitro_error err;

	assert_int_equal(write_all(file, bytes, size), 0);
	assert_int_equal(lseek(file, 0, SEEK_SET), 0);
	assert_int_equal(text_file_read(file, "notes", 16, &text, &err), status);
	assert_string_equal(status < 0 ? err.message : text.data, expected);
	if (status == VITRO_E_BAD_INPUT)
		assert_non_null(strstr(err.hint, "save it as UTF-8"));
}

#define ASSERT_READ(literal, ...) assert_read(literal, sizeof(literal) - 1, __VA_ARGS__)

static void byte_order_mark_selects_the_encoding(void **state)
{
	(void)state;
	ASSERT_READ("", 0, "");
	ASSERT_READ("\xef\xbb\xbfé\r\nx\r", 0, "é\nx\n");
	ASSERT_READ("\xff\xfe\xe9\0\r\0\n\0", 1, "é\n");
	ASSERT_READ("\xfe\xff\0\xe9", 1, "é");
	ASSERT_READ("\xff\xfe\0\0\xe9\0\0\0", 1, "é");
	ASSERT_READ("\0\0\xfe\xff\0\0\0\xe9", 1, "é");
}

static void what_cannot_be_read_is_refused_with_its_cause(void **state)
{
	(void)state;
	ASSERT_READ("K\0=\0", VITRO_E_BAD_INPUT, "notes, line 1: it has a NUL byte");
	ASSERT_READ("\xff\xfeK\0=", VITRO_E_BAD_INPUT,
		    "notes is not the UTF-16 or UTF-32 that its byte order mark declares");
	ASSERT_READ("seventeen letters", VITRO_E_TOO_LARGE, "notes is larger than 16 bytes");
}

static void characters_may_arrive_in_pieces(void **state)
{
	static const char bytes[] = "\xff\xfe\x3d\xd8\0\xde\xe9\0";
	AUTO_TEXT_DECODER struct text_decoder decoder = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	(void)state;
	for (size_t i = 0; i < sizeof(bytes) - 1; i++)
		assert_int_equal(text_decode(&decoder, bytes + i, 1, false, &text), 0);
	assert_string_equal(text.data, "\ufeff😀é");
	assert_false(decoder.has_invalid_input);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(byte_order_mark_selects_the_encoding),
		cmocka_unit_test(what_cannot_be_read_is_refused_with_its_cause),
		cmocka_unit_test(characters_may_arrive_in_pieces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
