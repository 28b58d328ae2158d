#include "frontend/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

struct terminal_size terminal_measure(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		struct winsize size;

		if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
			return (struct terminal_size){ size.ws_row, size.ws_col };
	}
	return (struct terminal_size){ 24, 80 };
}

void terminal_make_raw(struct terminal *terminal)
{
	/*
	 * In the background, tcdrain() stops vitro until it is brought forward. Without that, the
	 * modes that are saved would be those of the shell's line editor.
	 */
	if (!terminal->raw &&
	    (tcdrain(STDIN_FILENO) < 0 || tcgetattr(STDIN_FILENO, &terminal->saved) < 0))
		return;

	struct termios modes = terminal->saved;

	cfmakeraw(&modes);
	/* TCSAFLUSH would discard type-ahead, which belongs to the program. */
	if (tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0)
		terminal->raw = true;
}

void terminal_restore(struct terminal *terminal)
{
	if (terminal->raw)
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
	terminal->raw = false;
}
