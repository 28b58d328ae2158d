#include "workflow/repro/minimize/cuts.h"

/* In a small input, short runs are tried at every offset, for words and escapes such as "%20". */
#define MAX_UNALIGNED_INPUT 128
#define MAX_UNALIGNED_LENGTH 4
/* Single blocks are too many to try before lines and bytes have made the input this small. */
#define MAX_SINGLE_BLOCK_INPUT 4096

static bool is_opening(char c)
{
	return c == '{' || c == '[' || c == '(';
}

static bool is_closing(char c)
{
	return c == '}' || c == ']' || c == ')';
}

/* Brackets mean nothing in a binary file. */
static size_t count_blocks(struct slice input)
{
	size_t count = 0;

	for (size_t i = 0; i < input.size; i++) {
		if (!input.at[i])
			return 0;
		count += is_opening(input.at[i]);
	}
	return count;
}

/* Moves the cut's start back over up to `wanted` blocks of the same depth. Returns how many. */
static size_t extend_over_blocks(struct slice input, size_t wanted, struct cut *cut)
{
	size_t count = 0, depth = 0;

	for (size_t i = cut->end; i-- > 0 && count < wanted;) {
		depth += is_closing(input.at[i]);
		if (!is_opening(input.at[i]))
			continue;
		if (depth == 0)
			break;
		if (--depth == 0) {
			cut->start = i;
			count++;
		}
	}
	return count;
}

/* A cut from one block's opening bracket to a later one's keeps the separators of a list right. */
static bool next_blocks(struct cut_cursor *cursor, struct slice input, struct cut *cut)
{
	while (cursor->end > 0) {
		size_t count;

		cut->start = cut->end = --cursor->end;
		if (!is_opening(input.at[cut->end]))
			continue;
		count = extend_over_blocks(input, cursor->length, cut);
		if (count > 0 && cursor->length > 1)
			cursor->end = cut->start + 1;
		if (count > cursor->length / 2)
			return true;
	}
	return false;
}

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
	} else if (cursor->pass == CUT_BLOCKS) {
		cursor->pass = CUT_LINES;
		cursor->length = power_of_two_below(count_lines(input));
	} else if (cursor->pass == CUT_LINES) {
		cursor->pass = CUT_BYTES;
		cursor->length = power_of_two_below(input.size);
	} else if (cursor->pass == CUT_BYTES && input.size <= MAX_UNALIGNED_INPUT) {
		cursor->pass = CUT_UNALIGNED;
		cursor->length = MAX_UNALIGNED_LENGTH;
	} else if (cursor->pass == CUT_START || cursor->has_shrunk) {
		cursor->pass = CUT_BLOCKS;
		cursor->length = power_of_two_below(count_blocks(input));
		cursor->has_shrunk = false;
	} else {
		cursor->pass = CUT_DONE;
	}
	if (cursor->pass == CUT_BLOCKS && cursor->length == 1 &&
	    input.size > MAX_SINGLE_BLOCK_INPUT)
		cursor->end = 0;
}

bool cut_next(struct cut_cursor *cursor, struct slice input, struct cut *cut)
{
	if (cursor->end > input.size)
		cursor->end = input.size;
	while (cursor->pass != CUT_DONE) {
		if (cursor->pass == CUT_BLOCKS && next_blocks(cursor, input, cut))
			return true;
		if (cursor->end >= (cursor->pass == CUT_UNALIGNED ? cursor->length : 1))
			break;
		begin_pass(cursor, input);
	}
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
