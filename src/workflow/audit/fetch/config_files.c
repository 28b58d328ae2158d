#include "workflow/audit/fetch/config_files.h"

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/slice.h"
#include "json/text.h"

/* A value can grow line by line, so it is stored only when the next key starts. */
struct entry {
	json_t *settings;
	struct buffer key;
	struct buffer value;
};

static void entry_release(struct entry *entry)
{
	buffer_release(&entry->key);
	buffer_release(&entry->value);
}

static int entry_store(struct entry *entry)
{
	if (entry->key.size > 0)
		TRY(json_object_set_new_nocheck(entry->settings, entry->key.data,
						json_text(buffer_text(&entry->value))));
	entry_release(entry);
	entry->key = entry->value = (struct buffer){ 0 };
	return 0;
}

static int append_npm_text(struct buffer *out, struct slice text)
{
	text = slice_trim(text);
	if (text.size >= 2 && is_one_of(*text.at, "'\"") && text.at[text.size - 1] == *text.at) {
		AUTO_JSON json_t *string = json_loadb(text.at, text.size, JSON_DECODE_ANY, NULL);

		return string ? buffer_printf(out, "%s", json_string_value(string))
			      : buffer_append(out, text.at + 1, text.size - 2);
	}
	for (size_t i = 0; i < text.size; i++) {
		if (is_one_of(text.at[i], ";#"))
			break;
		i += text.at[i] == '\\' && i + 1 < text.size && is_one_of(text.at[i + 1], ";#\\");
		TRY(buffer_append(out, text.at + i, 1));
	}
	if (out->size > 0)
		buffer_resize(out,
			      (size_t)(slice_end(slice_trim(slice_of(out->data))) - out->data));
	return 0;
}

int npmrc_parse(const char *text, json_t *settings)
{
	AUTO(entry_release) struct entry entry = { .settings = settings };

	for (struct slice rest = slice_of(text); rest.size > 0;) {
		struct slice value = slice_trim(slice_split(&rest, '\n'));
		struct slice key = slice_trim(slice_split(&value, '='));
		const bool is_list = key.size > 2 && memcmp(slice_end(key) - 2, "[]", 2) == 0;

		/* npm reads nothing that is in a section. */
		if (slice_starts(key, "["))
			break;
		if (key.size == 0 || is_one_of(*key.at, ";#"))
			continue;
		key.size -= is_list ? 2 : 0;
		if (is_list && slice_is(key, buffer_text(&entry.key))) {
			TRY(buffer_append(&entry.value, "\n\n", 2));
		} else {
			TRY(entry_store(&entry));
			TRY(append_npm_text(&entry.key, key));
		}
		TRY(append_npm_text(&entry.value, value));
	}
	return entry_store(&entry);
}

static int start_pip_entry(struct entry *entry, struct slice line)
{
	struct slice key = slice_before(slice_before(line, "="), ":");
	struct slice value = slice_between(slice_end(key), slice_end(line));

	if (!slice_skip(&value, "=") && !slice_skip(&value, ":"))
		return 0;
	key = slice_trim(key);
	value = slice_trim(value);
	slice_skip(&key, "--");
	for (size_t i = 0; i < key.size; i++)
		TRY(buffer_printf(&entry->key, "%c",
				  key.at[i] == '_' ? '-' : ascii_lower(key.at[i])));
	return buffer_append(&entry->value, value.at, value.size);
}

int pip_conf_parse(const char *text, const char *section, json_t *settings)
{
	AUTO(entry_release) struct entry entry = { .settings = settings };
	bool is_wanted = false;
	size_t key_indent = 0;

	for (struct slice rest = slice_of(text); rest.size > 0;) {
		const struct slice whole = slice_split(&rest, '\n');
		struct slice line = slice_trim(whole);
		const size_t indent = (size_t)(line.at - whole.at);

		if (line.size == 0 || is_one_of(*line.at, ";#"))
			continue;
		if (entry.key.size > 0 && indent > key_indent) {
			TRY(buffer_printf(&entry.value, "%s%.*s", entry.value.size ? " " : "",
					  (int)line.size, line.at));
			continue;
		}
		TRY(entry_store(&entry));
		key_indent = indent;
		if (slice_skip(&line, "["))
			is_wanted = slice_is(slice_before(line, "]"), section);
		else if (is_wanted)
			TRY(start_pip_entry(&entry, line));
	}
	return entry_store(&entry);
}
