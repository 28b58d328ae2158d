#include "base/secrets/secret_forms.h"

#include "base/secrets/unescape.h"
#include "base/secrets/userinfo.h"
#include "base/text/ascii.h"
#include "base/text/base64.h"
#include "base/text/search.h"

/* Anything shorter, whether part of a secret or its base64, would match ordinary output. */
#define MIN_LETTERS 4
#define MIN_ENCODED 8
/* Base64 takes seven times the memory of the value. This limit exceeds any key or token. */
#define MAX_ENCODED (16U << 10)
#define MAX_HEX 1024
#define MIN_WRAPPED 40

static char *trim(const char *text, size_t size)
{
	while (size > 0 && is_one_of(*text, WHITE_SPACE))
		text++, size--;
	while (size > 0 && is_one_of(text[size - 1], WHITE_SPACE))
		size--;
	return strndup(text, size);
}

char *secret_trimmed(const char *value)
{
	return value[strspn(value, WHITE_SPACE)] ? trim(value, strlen(value)) : strdup(value);
}

static size_t count_letters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += is_one_of(*text, ALPHANUMERIC) || (unsigned char)*text >= 0xc0;
	return count;
}

/* Matches lines that any file of the format has: PEM delimiters, or a key that opens a block. */
static bool is_boilerplate(const char *line)
{
	const char *rest = line + strspn(line, LOWER_CASE "_-\"");

	if (starts_with(line, "-----BEGIN ") || starts_with(line, "-----END "))
		return strcmp(line + 5 + strspn(line + 5, UPPER_CASE DIGITS " "), "-----") == 0;
	return rest[0] == ':' && !rest[1 + strspn(rest + 1, " {[|")];
}

static int add_lines(const char *text, struct strlist *forms)
{
	for (size_t size; *text; text += size + (text[size] != '\0')) {
		AUTO_FREE char *line = trim(text, size = strcspn(text, "\r\n"));

		if (!line)
			return -1;
		if (count_letters(line) >= MIN_LETTERS && !is_boilerplate(line))
			TRY(strlist_take(forms, take_pointer(&line)));
	}
	return 0;
}

/* Adds `text` with each byte of `old`, or each run of such bytes, replaced by `new`. */
static int add_replaced(const char *text, const char *old, const char *new, bool by_runs,
			struct strlist *forms)
{
	AUTO_BUFFER struct buffer form = { 0 };

	if (!strpbrk(text, old))
		return 0;
	for (size_t size; text[size = strcspn(text, old)];) {
		TRY(buffer_printf(&form, "%.*s%s", (int)size, text, new));
		text += size + (by_runs ? strspn(text + size, old) : 1);
	}
	TRY(buffer_printf(&form, "%s", text));
	return strlist_take(forms, take_pointer(&form.data));
}

static int add_wrapped(const struct buffer *text, size_t width, struct strlist *forms)
{
	for (size_t at = 0; at + MIN_ENCODED <= text->size; at += width)
		TRY(strlist_take(forms, strndup(text->data + at, width)));
	return 0;
}

/*
 * Inside longer data, such as the user:password of an HTTP header, the value can start at any of
 * three offsets in a base64 group. Digits that also depend on neighbouring bytes are omitted.
 */
static int add_base64(const char *value, struct strlist *forms)
{
	const size_t size = strlen(value);

	for (size_t shift = 0; shift < 3 && size >= MIN_ENCODED && size <= MAX_ENCODED; shift++) {
		AUTO_FREE char *shifted = format_text("%*s%s", (int)shift, "", value);
		AUTO_BUFFER struct buffer text = { 0 };
		const size_t start = (shift * 4 + 2) / 3, end = (shift + size) * 4 / 3;

		if (!shifted || base64_encode(shifted, shift + size, &text) < 0)
			return -1;
		TRY(strlist_take(forms, strndup(text.data + start, end - start)));
		if (shift > 0)
			continue;
		TRY(strlist_add(forms, text.data));
		/* These are the line widths of base64(1) and OpenSSL. */
		buffer_resize(&text, end);
		TRY(add_wrapped(&text, 76, forms));
		TRY(add_wrapped(&text, 64, forms));
	}
	return 0;
}

static int add_hex(const char *value, struct strlist *forms)
{
	const size_t size = strlen(value);
	AUTO_BUFFER struct buffer lower = { 0 }, upper = { 0 };

	if (size < MIN_ENCODED || size > MAX_HEX)
		return 0;
	for (; *value; value++) {
		TRY(buffer_printf(&lower, "%02x", (unsigned char)*value));
		TRY(buffer_printf(&upper, "%02X", (unsigned char)*value));
	}
	TRY(strlist_add(forms, lower.data));
	return strlist_add(forms, upper.data);
}

/* Reads the JSON string that starts after the quote at `*at`, and moves past it. */
static int read_string(const char **at, const char *end, struct buffer *string)
{
	const char *text = *at + 1;

	buffer_resize(string, 0);
	while (text < end && *text != '"') {
		const struct unescaped escape =
			unescape(ESCAPING_BACKSLASH, text, (size_t)(end - text));

		TRY(escape.taken ? buffer_append(string, escape.bytes, escape.size)
				 : buffer_append(string, text, 1));
		text += escape.taken ? escape.taken : 1;
	}
	*at = text + (text < end);
	return 0;
}

/* A credentials file also has plain words and public URLs, which must not be masked elsewhere. */
static bool may_be_credential(const char *key, const char *string)
{
	if (starts_with(string, "https://") || starts_with(string, "http://"))
		return strpbrk(string, "@?") != NULL;
	if (contains_any_nocase(
		    key, WORDS("auth", "cred", "key", "pass", "pin", "pw", "secret", "token")))
		return true;
	return strlen(string) >= MIN_ENCODED && string[strspn(string, LOWER_CASE "_.")];
}

static int add_value(const char *key, const char *text, size_t size, struct strlist *forms)
{
	AUTO_FREE char *value = trim(text, size);

	if (!value)
		return -1;
	return may_be_credential(key, value) ? add_lines(value, forms) : 0;
}

/* The values in an env, INI or YAML file, which a program prints without their names. */
static int add_assigned_values(const char *text, struct strlist *forms)
{
	for (; *text; text += strcspn(text, "\n"), text += *text != '\0') {
		const size_t key_size = strspn(text, ALPHANUMERIC "_-. \t");
		AUTO_FREE char *key = strndup(text, key_size);
		const char *value = text + key_size + 1;

		if (!key)
			return -1;
		if (text[key_size] != '=' && !starts_with(text + key_size, ": "))
			continue;
		value += strspn(value, " \t\"'");
		TRY(add_value(key, value, strcspn(value, "\r\n\"'"), forms));
	}
	return 0;
}

static int add_url_passwords(const char *text, struct strlist *forms)
{
	for (struct slice login; find_url_userinfo(text, &login); text = slice_end(login))
		if (slice_skip_past(&login, ":"))
			TRY(add_value("password", login.at, login.size, forms));
	return 0;
}

/* Pretty-printers break a long passphrase at its spaces, so every three words in a row count. */
static int add_word_runs(const char *text, struct strlist *forms)
{
	if (strlen(text) < MIN_WRAPPED || strlen(text) > MAX_ENCODED || strpbrk(text, "\n\""))
		return 0;
	for (; *text; text += strcspn(text, " "), text += strspn(text, " ")) {
		const char *end = text;
		int words = 0;

		for (; words < 3 && *end; words++) {
			end += strspn(end, " ");
			end += strcspn(end, " ");
		}
		if (words == 3)
			TRY(strlist_take(forms, strndup(text, (size_t)(end - text))));
	}
	return 0;
}

/* Python's ascii() writes U+0080 to U+00FF as \xNN, which reads back as one byte. */
static int add_latin1(const char *text, struct strlist *forms)
{
	AUTO_BUFFER struct buffer form = { 0 };

	if (!strpbrk(text, "\xc2\xc3"))
		return 0;
	for (; *text; text++) {
		char byte = *text;

		if (is_one_of(byte, "\xc2\xc3") && text[1])
			byte = (char)((byte & 3) << 6 | (*++text & 0x3f));
		TRY(buffer_append(&form, &byte, 1));
	}
	return strlist_take(forms, take_pointer(&form.data));
}

/* A program that has parsed JSON prints its strings in a layout of its own, or one by one. */
static int add_json_strings(const char *text, struct strlist *forms)
{
	AUTO_BUFFER struct buffer key = { 0 }, string = { 0 };
	const char *end = text + strlen(text);

	while ((text = strchr(text, '"'))) {
		TRY(read_string(&text, end, &string));
		if (text[strspn(text, WHITE_SPACE)] == ':') {
			buffer_resize(&key, 0);
			TRY(buffer_append(&key, string.data, string.size));
			text += strspn(text, ":" WHITE_SPACE);
			TRY(add_value(buffer_text(&key), text, strspn(text, DIGITS), forms));
		} else if (may_be_credential(buffer_text(&key), buffer_text(&string))) {
			TRY(add_lines(buffer_text(&string), forms));
		}
	}
	return 0;
}

int secret_forms(const char *value, struct strlist *forms)
{
	AUTO_FREE char *trimmed = secret_trimmed(value);

	if (!trimmed || strlist_add(forms, trimmed) < 0)
		return -1;
	if (!value[strspn(value, WHITE_SPACE)])
		return 0;
	/*
	 * Add the value as changed by a terminal, a text-mode read, an unquoted `echo` and an HTML
	 * form.
	 */
	TRY(add_replaced(trimmed, "\n", "\r\n", false, forms));
	TRY(add_replaced(trimmed, "\r", "", false, forms));
	TRY(add_replaced(trimmed, " \t\n", " ", true, forms));
	TRY(add_replaced(trimmed, " ", "+", false, forms));
	TRY(add_word_runs(trimmed, forms));
	TRY(add_latin1(trimmed, forms));
	TRY(add_url_passwords(trimmed, forms));
	if (strpbrk(trimmed, "\r\n")) {
		TRY(add_lines(trimmed, forms));
		TRY(add_assigned_values(trimmed, forms));
	}
	if (is_one_of(trimmed[0], "{["))
		TRY(add_json_strings(trimmed, forms));
	TRY(add_hex(trimmed, forms));
	return add_base64(trimmed, forms);
}
