#include "frontend/cli/output/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "frontend/cli/output/format.h"
#include "frontend/cli/signals.h"

#define ERASE_TO_END "\033[K"

enum { BAR_WIDTH = 20, MIN_ACTIVITY_WIDTH = 16, DEFAULT_COLUMNS = 80 };

/* Returns 0 if a line cannot be redrawn, or would overwrite the foreground job's output. */
static int columns(void)
{
	const char *kind = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (kind && strcmp(kind, "dumb") == 0) ||
	    (foreground > 0 && foreground != getpgrp()))
		return 0;
	return size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
}

static struct quantity format_amount(const char *noun, uint64_t amount)
{
	return noun ? format_number((double)amount) : format_size((double)amount);
}

static void format_counts(char *text, size_t size, const char *noun, uint64_t done, uint64_t total,
			  int room)
{
	const char *space = noun ? " " : "", *unit = noun ? noun : "";
	char bar[BAR_WIDTH + 1] = { 0 };

	if (total == 0) {
		snprintf(text, size, done ? " %s%s%s" : " ", format_amount(noun, done).text, space,
			 unit);
		return;
	}
	if (done > total)
		done = total;
	memset(bar, ' ', BAR_WIDTH);
	memset(bar, '=', (size_t)((double)done / (double)total * BAR_WIDTH));
	if (snprintf(text, size, " [%s] %s of %s%s%s", bar, format_amount(noun, done).text,
		     format_amount(noun, total).text, space, unit) > room - MIN_ACTIVITY_WIDTH)
		snprintf(text, size, " %.0f%%", 100 * (double)done / (double)total);
}

/* A line that wrapped could not be drawn over, so every character in it is one column wide. */
static void draw(const char *activity, const char *noun, uint64_t done, uint64_t total, int room)
{
	char counts[128];

	format_counts(counts, sizeof(counts), noun, done, total, room);
	room -= (int)strlen(counts);
	fputc('\r', stderr);
	for (int i = 0; i < room && activity[i]; i++)
		fputc(activity[i] >= ' ' && activity[i] <= '~' ? activity[i] : '?', stderr);
	fprintf(stderr, "%s" ERASE_TO_END, room > 0 ? counts : "");
}

bool progress_show(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct progress *progress = context;
	int width = activity ? columns() : 0;

	if (width > 0)
		draw(activity, progress->noun, done, total, width - 1);
	else if (!activity && progress->is_drawn)
		fputs("\r" ERASE_TO_END, stderr);
	progress->is_drawn = width > 0;
	fflush(stderr);
	if (activity && progress->signals)
		progress->was_stopped = signals_have_cancelled(progress->signals);
	return !progress->was_stopped;
}
