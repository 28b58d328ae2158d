#include "init/proxy/value_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/secrets/folded_search.h"
#include "net/watched_values.h"
#include "proto/launch.h"

static struct {
	struct matcher values;
	int fd;
	struct endpoint target;
	struct folded_search search;
} watch = { .fd = -1 };

static int read_values(struct matcher *values)
{
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(read_file(FD_STATE, WATCHED_VALUES_FILE, MAX_VALUES_FILE_SIZE, &text));
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			TRY(matcher_add(values, line, strlen(line)));
	return matcher_finish(values);
}

void value_watch_load(void)
{
	struct matcher values = { 0 };

	if (watch.values.longest == 0 && read_values(&values) == 0 && values.longest > 0)
		watch.values = values;
	else
		matcher_release(&values);
}

void value_watch_start(int fd, const struct endpoint *target)
{
	watch.fd = fd;
	watch.target = *target;
}

/* A single write keeps the line apart from those of other connections. */
static void record(const char *value)
{
	AUTO_CLOSE int file = openat(FD_STATE, SENT_VALUES_FILE, O_WRONLY | O_APPEND | O_CLOEXEC);
	char line[FOLDED_SIZE + sizeof(watch.target.host) + 2];
	const int size = snprintf(line, sizeof(line), "%s %s\n", value, watch.target.host);
	struct stat st;

	if (file >= 0 && fstat(file, &st) == 0 && st.st_size < MAX_VALUES_FILE_SIZE / 2)
		write_all(file, line, (size_t)size);
}

void value_watch_see(int fd, const char *bytes, size_t size)
{
	for (size_t i = 0; fd == watch.fd && watch.values.longest > 0 && i < size; i++)
		if (folded_search_step(&watch.search, &watch.values, bytes[i]))
			record(watch.search.found);
}
