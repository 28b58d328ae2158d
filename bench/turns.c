/* Times commands in turn. An interpreter's own cost to spawn would blur a figure of 1 ms. */
#include "timing.h"

#include <err.h>
#include <string.h>

enum { MAX_COMMANDS = 16 };

int main(int argc, char **argv)
{
	struct contender commands[MAX_COMMANDS];
	size_t count = 0;

	if (argc < 4 || strcmp(argv[2], ":::") != 0)
		errx(2, "usage: turns ROUNDS ::: PATH [ARG...] [::: PATH [ARG...]]...");

	for (int i = 2; i < argc - 1; i++) {
		if (strcmp(argv[i], ":::") != 0)
			continue;
		if (count == MAX_COMMANDS)
			errx(2, "more than %d commands", MAX_COMMANDS);
		argv[i] = NULL;
		commands[count++] = (struct contender){ spawn_and_wait, &argv[i + 1] };
	}
	take_turns(commands, count, argv[1]);
	return 0;
}
