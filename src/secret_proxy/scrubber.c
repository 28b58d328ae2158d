#include "secret_proxy/scrubber.h"

#include "base/secrets/secret_forms.h"
#include "base/text/ascii.h"

#define ESCAPE_BYTES ALPHANUMERIC "\\%&#;"
/* No escape of one byte is longer than this. */
#define MAX_ESCAPE 16
/* Further logins are still covered by the base64 forms of the value itself. */
#define MAX_LOGINS 16

static void add_word_bytes(struct scrubber *scrubber, const char *bytes)
{
	for (; *bytes; bytes++)
		scrubber->is_word_byte[(unsigned char)*bytes] = true;
}

int scrubber_add(struct scrubber *scrubber, const char *value, const char *placeholder)
{
	AUTO_STRLIST struct strlist forms = { 0 };
	AUTO_STRLIST struct strlist replacements = { 0 };

	TRY(secret_forms(value, &forms));
	TRY(secret_forms(placeholder, &replacements));
	mask_release(&scrubber->mask);
	scrubber->mask.secrets = &scrubber->values;
	add_word_bytes(scrubber, ESCAPE_BYTES "+/=");
	if (strpbrk(value, "'\""))
		add_word_bytes(scrubber, "'\"");
	for (size_t i = 0; i < forms.count; i++) {
		const size_t size = strlen(forms.items[i]);
		const bool has_twin = (i == 0 || forms.count == replacements.count) &&
				      strlen(replacements.items[i]) == size;

		add_word_bytes(scrubber, forms.items[i]);
		if (size < scrubber->shortest || scrubber->shortest == 0)
			scrubber->shortest = size;
		if (size > scrubber->longest)
			scrubber->longest = size;
		TRY(strlist_add(&scrubber->replacements, has_twin ? replacements.items[i] : ""));
		TRY(strlist_add(&scrubber->forms, forms.items[i]));
	}
	return strlist_add(&scrubber->values, value);
}

int scrubber_add_login(struct scrubber *scrubber, const char *login, const char *replacement)
{
	if (scrubber->logins.count >= 2 * MAX_LOGINS || strlen(login) != strlen(replacement) ||
	    strlist_has(&scrubber->logins, login))
		return 0;
	return strlist_add_all(&scrubber->logins, WORDS(login, replacement));
}

void scrubber_release(struct scrubber *scrubber)
{
	mask_release(&scrubber->mask);
	strlist_release(&scrubber->values);
	strlist_release(&scrubber->logins);
	strlist_release(&scrubber->forms);
	strlist_release(&scrubber->replacements);
}

static void overwrite(void *context, char *found, size_t size)
{
	const struct scrubber *scrubber = context;

	for (size_t i = 0; i < scrubber->forms.count; i++) {
		if (strlen(scrubber->replacements.items[i]) == size &&
		    memcmp(scrubber->forms.items[i], found, size) == 0) {
			memcpy(found, scrubber->replacements.items[i], size);
			return;
		}
	}
	memset(found, '*', size);
}

/* The mask looks at each byte. The C library's searches are many times faster. */
static bool may_have_secret(const struct scrubber *scrubber, const char *bytes, size_t size)
{
	for (const char *start = "\\%&'\""; *start; start++)
		if (scrubber->is_word_byte[(unsigned char)*start] && memchr(bytes, *start, size))
			return true;
	for (char **form = scrubber->forms.items; *form; form++)
		if (memmem(bytes, size, *form, strlen(*form)))
			return true;
	return false;
}

static int scrub_word(struct scrubber *scrubber, char *word, size_t size)
{
	if (!may_have_secret(scrubber, word, size))
		return 0;
	for (size_t i = 0; i + 1 < scrubber->logins.count; i += 2) {
		const char *login = scrubber->logins.items[i];
		const size_t length = strlen(login);

		for (char *at = word; (at = memmem(at, size - (size_t)(at - word), login, length));)
			at = mempcpy(at, scrubber->logins.items[i + 1], length);
	}
	return mask_overwrite(&scrubber->mask, word, size, overwrite, scrubber);
}

/* Returns where the word that ends at `end` starts, or `limit` if it starts before that. */
static size_t word_start(const struct scrubber *scrubber, const char *bytes, size_t limit,
			 size_t end)
{
	while (end > limit && scrubber->is_word_byte[(unsigned char)bytes[end - 1]])
		end--;
	return end;
}

/* Most data has no word that is long enough, and finding that out takes few of its bytes. */
static int scrub_words(struct scrubber *scrubber, char *bytes, size_t size)
{
	const bool *is_word_byte = scrubber->is_word_byte;
	const size_t shortest = scrubber->shortest;

	if (size < shortest || !may_have_secret(scrubber, bytes, size))
		return 0;
	for (size_t at = 0; at + shortest <= size;) {
		const unsigned char *last = (unsigned char *)bytes + at + shortest - 1;
		size_t end = at + shortest;
		size_t start;

		/* One test of four bytes is easy to predict in compressed data, and four are not.
		 */
		if (shortest >= 4 && !(is_word_byte[last[0]] & is_word_byte[last[-1]] &
				       is_word_byte[last[-2]] & is_word_byte[last[-3]])) {
			at = end - 3;
			continue;
		}
		start = word_start(scrubber, bytes, at, end);
		if (start > at) {
			at = start;
			continue;
		}
		while (end < size && is_word_byte[(unsigned char)bytes[end]])
			end++;
		TRY(scrub_word(scrubber, bytes + at, end - at));
		at = end;
	}
	return 0;
}

ssize_t scrub(struct scrubber *scrubber, char *bytes, size_t size, bool is_last)
{
	const size_t reach = scrubber->longest * MAX_ESCAPE;
	size_t limit, last_word;

	if (scrubber->values.count == 0)
		return (ssize_t)size;
	limit = size > 2 * reach ? size - 2 * reach : 0;
	last_word = is_last ? size : word_start(scrubber, bytes, limit, size);
	if (size - last_word < 2 * reach)
		return scrub_words(scrubber, bytes, last_word) < 0 ? -1 : (ssize_t)last_word;
	/* A word can be endless. A secret that is still incomplete starts within its last bytes. */
	return scrub_words(scrubber, bytes, size) < 0 ? -1 : (ssize_t)(size - reach);
}
