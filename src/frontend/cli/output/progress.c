#include "frontend/cli/output/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "frontend/cli/output/format.h"
#include "frontend/cli/signals.h"

#define ERASE_TO_END "\033[K"

enum { BAR_WIDTH = 20, LEAST_ACTIVITY = 16, USUAL_COLUMNS = 80 };

/* 0 where a line cannot be drawn again, or would be drawn over the foreground job's. */
static int columns(void)
{
	const char *kind = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (kind && strcmp(kind, "dumb") == 0) ||
	    (foreground > 0 && foreground != getpgrp()))
		return 0;
	return size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static struct formatted format_amount(const char *noun, uint64_t amount)
{
	return noun ? format_number((double)amount) : format_size((double)amount);
}

static void write_figures(char *text, size_t size, const char *noun, uint64_t done, uint64_t total,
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
		     format_amount(noun, total).text, space, unit) > room - LEAST_ACTIVITY)
		snprintf(text, size, " %.0f%%", 100 * (double)done / (double)total);
}

/* A line that wrapped could not be drawn over, so every character in it is one column wide. */
static void draw(const char *activity, const char *noun, uint64_t done, uint64_t total, int room)
{
	char figures[128];

	write_figures(figures, sizeof(figures), noun, done, total, room);
	room -= (int)strlen(figures);
	fputc('\r', stderr);
	for (int i = 0; i < room && activity[i]; i++)
		fputc(activity[i] >= ' ' && activity[i] <= '~' ? activity[i] : '?', stderr);
	fprintf(stderr, "%s" ERASE_TO_END, room > 0 ? figures : "");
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
