#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/strlist.h"

/* `expected` has spaces between its items. */
static inline void expect_list(const struct strlist *list, const char *expected)
{
	AUTO_BUFFER struct buffer joined = { 0 };

	for (size_t i = 0; i < list->count; i++)
		assert_int_equal(buffer_printf(&joined, "%s%s", i ? " " : "", list->items[i]), 0);
	assert_string_equal(buffer_text(&joined), expected);
}
