#include "frontend/cli/question.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/ascii.h"
#include "frontend/cli/terminal.h"

/* Input is dropped until there has been none for this long. */
enum { QUIET_MS = 250 };
enum reading { READ_LINE, READ_NOISE, READ_END };

void question_reset_terminal(void)
{
	static const char sequences[] =
		"\030\033\\"		  /* end an unfinished sequence or string */
		"\033[?2026l\033[?1047l"  /* synchronised output and the alternate screen */
		"\0337\033[r\0338"	  /* margins, without moving the cursor */
		"\033[m\033(B\017\033[4l" /* attributes, the character set and insert mode */
		"\033[?7h\033[?25h"	  /* wrapping and the cursor */
		"\033[?1000l\033[?1002l\033[?1003l\033[?1006l" /* mouse reports */
		"\033[?1004l\033[?2004l\033[?2031l"	       /* focus, paste and theme reports */
		"\033[?1l\033>\033[<99u\033[>4m"	       /* the encodings of keys */
		"\033[J";

	if (isatty(STDERR_FILENO)) {
		fputs(sequences, stderr);
		fflush(stderr);
	}
}

static bool ends_input(char byte)
{
	return byte == CTRL('C') || byte == CTRL('D');
}

static bool drop_input(void)
{
	char bytes[256];

	while (wait_for_fd(STDIN_FILENO, POLLIN, clock_after_ms(QUIET_MS)) == 0) {
		const ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

		if (size <= 0 || memchr(bytes, CTRL('C'), (size_t)size))
			return false;
	}
	return true;
}

/*
 * A terminal's reply to a workload's query can arrive late, and may quote text that the workload
 * chose. Each starts with a control character, which the kernel's line editing would let that text
 * erase. So the line is edited here, and anything but letters spoils all that follows it closely.
 */
static enum reading read_word(char *word, size_t room)
{
	size_t size = 0;
	char byte;

	while (read(STDIN_FILENO, &byte, 1) == 1 && !ends_input(byte)) {
		const char letter = ascii_lower(byte);

		word[size] = '\0';
		if (byte == '\r' || byte == '\n')
			return READ_LINE;
		if (byte == '\b' || byte == CERASE) {
			fputs(size > 0 ? "\b \b" : "", stderr);
			size -= size > 0;
		} else if (letter >= 'a' && letter <= 'z' && size + 1 < room) {
			word[size++] = letter;
			fputc(byte, stderr);
		} else {
			return READ_NOISE;
		}
		fflush(stderr);
	}
	return READ_END;
}

int question_ask(const char *question, const char *const *answers)
{
	struct terminal terminal = { 0 };
	enum reading reading = READ_NOISE;
	int chosen = -1;

	terminal_make_raw(&terminal);
	while (terminal.raw && chosen < 0 && reading != READ_END && drop_input()) {
		char word[16];

		fputs(question, stderr);
		fflush(stderr);
		reading = read_word(word, sizeof(word));
		fputs("\r\n", stderr);
		for (int i = 0; reading == READ_LINE && word[0] && answers[i]; i++)
			if (starts_with(answers[i], word))
				chosen = i;
	}
	terminal_restore(&terminal);
	return chosen;
}
