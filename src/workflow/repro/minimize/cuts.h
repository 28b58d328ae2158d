/*
 * Lists the parts to try removing from an input, in a fixed order: runs of blocks in brackets, of
 * lines and of bytes, each from long to short. That repeats until a round has removed nothing.
 *
 * Each pass goes from the end to the start, so a removal does not move what is yet to be tried.
 */
#pragma once

#include "base/text/slice.h"

/* A zeroed cursor is at the start. It can be copied, to look ahead. */
struct cut_cursor {
	enum { CUT_START, CUT_BLOCKS, CUT_LINES, CUT_BYTES, CUT_UNALIGNED, CUT_DONE } pass;
	size_t length;	 /* in blocks, lines or bytes */
	size_t end;	 /* of the next cut */
	bool has_shrunk; /* in this round */
};

struct cut {
	size_t start;
	size_t end;
};

/* Returns false when there is none left. Set `has_shrunk` after making a cut. */
bool cut_next(struct cut_cursor *cursor, struct slice input, struct cut *cut);
