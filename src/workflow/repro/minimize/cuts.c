#include "workflow/repro/minimize/cuts.h"

/* In a small input, short runs are tried at every offset, for words and escapes such as "%20". */
#define MAX_UNALIGNED_INPUT 128
#define MAX_UNALIGNED_LENGTH 4

static size_t count_lines(struct slice input)
{
	size_t count = 1;

	for (size_t i = 0; i + 1 < input.size; i++)
		count += input.at[i] == '\n';
	return count;
}

static size_t power_of_two_below(size_t number)
{
	size_t power = 1;

	while (2 * power < number)
		power *= 2;
	return power;
}

static size_t start_of_lines(struct slice input, size_t end, size_t count)
{
	for (; count > 0 && end > 0; count--) {
		const char *newline = memrchr(input.at, '\n', end - 1);

		end = newline ? (size_t)(newline + 1 - input.at) : 0;
	}
	return end;
}

static void begin_pass(struct cut_cursor *cursor, struct slice input)
{
	cursor->end = input.size;
	if (cursor->pass == CUT_UNALIGNED && cursor->length > 2) {
		cursor->length--;
	} else if (cursor->pass != CUT_UNALIGNED && cursor->length > 1) {
		cursor->length /= 2;
	} else if (cursor->pass == CUT_LINES) {
		cursor->pass = CUT_BYTES;
		cursor->length = power_of_two_below(input.size);
	} else if (cursor->pass == CUT_BYTES && input.size <= MAX_UNALIGNED_INPUT) {
		cursor->pass = CUT_UNALIGNED;
		cursor->length = MAX_UNALIGNED_LENGTH;
	} else if (cursor->pass == CUT_START || cursor->has_shrunk) {
		cursor->pass = CUT_LINES;
		cursor->length = power_of_two_below(count_lines(input));
		cursor->has_shrunk = false;
	} else {
		cursor->pass = CUT_DONE;
	}
}

bool cut_next(struct cut_cursor *cursor, struct slice input, struct cut *cut)
{
	if (cursor->end > input.size)
		cursor->end = input.size;
	while (cursor->pass != CUT_DONE &&
	       cursor->end < (cursor->pass == CUT_UNALIGNED ? cursor->length : 1))
		begin_pass(cursor, input);
	cut->end = cursor->end;
	switch (cursor->pass) {
	case CUT_LINES:
		cut->start = cursor->end = start_of_lines(input, cut->end, cursor->length);
		return true;
	case CUT_BYTES:
		/* Counting from the start keeps the records of a binary format whole. */
		cut->start = cursor->end = (cut->end - 1) / cursor->length * cursor->length;
		return true;
	case CUT_UNALIGNED:
		cut->start = cursor->end-- - cursor->length;
		return true;
	default:
		return false;
	}
}
