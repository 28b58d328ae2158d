#include "workflow/audit/packages/toml_scan.h"

#include "base/buffer.h"
#include "base/text/ascii.h"

/* Longer names are truncated, because the name is passed to the callback with every string. */
#define MAX_NAME_LENGTH 256U

struct scan {
	const char *at;
	struct buffer table;
	struct buffer key;
	struct buffer string;
	toml_callback *callback;
	void *context;
};

static void scan_release(struct scan *scan)
{
	buffer_release(&scan->table);
	buffer_release(&scan->key);
	buffer_release(&scan->string);
}

static int read_name(struct scan *scan, const char *stops, struct buffer *name)
{
	buffer_resize(name, 0);
	for (; *scan->at && !is_one_of(*scan->at, stops); scan->at++)
		if (!is_one_of(*scan->at, "[\"' \t") && name->size < MAX_NAME_LENGTH)
			TRY(buffer_append(name, scan->at, 1));
	return 0;
}

static int read_string(struct scan *scan)
{
	const char *opening = scan->at;
	const size_t marks = opening[1] == *opening && opening[2] == *opening ? 3 : 1;
	const char *end = opening + marks;

	while (*end && strncmp(end, opening, marks) != 0 && (marks == 3 || *end != '\n'))
		end += *opening == '"' && end[0] == '\\' && end[1] ? 2 : 1;
	buffer_resize(&scan->string, 0);
	TRY(buffer_append(&scan->string, opening + marks, (size_t)(end - opening) - marks));
	scan->at = *end == *opening ? end + marks : end;
	return scan->callback(scan->context, buffer_text(&scan->table), buffer_text(&scan->key),
			      buffer_text(&scan->string));
}

/* Reads up to the first line end that is outside all brackets. */
static int read_value(struct scan *scan)
{
	for (int depth = 0; *scan->at && (depth > 0 || *scan->at != '\n');) {
		if (is_one_of(*scan->at, "\"'")) {
			TRY(read_string(scan));
		} else if (*scan->at == '#') {
			scan->at = strchrnul(scan->at, '\n');
		} else {
			depth += is_one_of(*scan->at, "[{") - is_one_of(*scan->at, "]}");
			scan->at++;
		}
	}
	return 0;
}

int toml_scan(const char *text, toml_callback *callback, void *context)
{
	AUTO(scan_release)
	struct scan scan = { .at = text, .callback = callback, .context = context };

	while (*(scan.at += strspn(scan.at, WHITE_SPACE))) {
		if (*scan.at == '[') {
			TRY(read_name(&scan, "]\n", &scan.table));
		} else if (*scan.at != '#') {
			TRY(read_name(&scan, "=\n", &scan.key));
			TRY(callback(context, buffer_text(&scan.table), buffer_text(&scan.key),
				     NULL));
			TRY(read_value(&scan));
		}
		scan.at = strchrnul(scan.at, '\n');
	}
	return 0;
}
