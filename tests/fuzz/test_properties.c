/* Gives each target its seeds, and then the same mutations of them on every run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "target.h"

#define MOST_TARGETS 64
#define MUTANTS 3000
#define MOST_CHANGES 6
#define LONGEST_PIECE 24

static unsigned short chance[3];
static struct buffer mutant;

void property_broken(const char *file, int line, const char *property)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\nfor the input: ", file, line, property);
	for (size_t i = 0; i < mutant.size; i++) {
		const unsigned char byte = mutant.data[i];

		fprintf(stderr, byte >= ' ' && byte < 0x7f && byte != '\\' ? "%c" : "\\%03o", byte);
	}
	fputc('\n', stderr);
	fail();
	abort();
}

/* From 0 to `most`. */
static size_t up_to(size_t most)
{
	return (size_t)nrand48(chance) % (most + 1);
}

static void splice(size_t at, size_t dropped, const char *bytes, size_t size)
{
	REQUIRE(buffer_reserve(&mutant, size) == 0);
	memmove(mutant.data + at + size, mutant.data + at + dropped, mutant.size - at - dropped);
	memcpy(mutant.data + at, bytes, size);
	buffer_resize(&mutant, mutant.size + size - dropped);
}

static size_t piece_size(size_t room)
{
	return up_to(room < LONGEST_PIECE ? room : LONGEST_PIECE);
}

static void change(const struct buffer *other_seed)
{
	static const char edges[] = "\0\1\x7f\x80\xff\xc3\xef\n\r\t \"'\\/.:-09";
	const size_t at = up_to(mutant.size), left = mutant.size - at,
		     from = up_to(other_seed->size);
	const size_t size = piece_size(other_seed->size - from);
	const char byte = (char)(up_to(1) ? edges[up_to(sizeof(edges) - 2)] : (char)up_to(255));

	switch (up_to(7)) {
	case 0:
	case 1:
		splice(at, left > 0, &byte, 1);
		break;
	case 2:
		splice(at, 0, &byte, 1);
		break;
	case 3:
		splice(at, piece_size(left), "", 0);
		break;
	case 4:
		splice(at, left, "", 0);
		break;
	case 5:
		splice(at, size < left ? size : left, other_seed->data + from, size);
		break;
	default:
		/* Now and then so often that a bound is reached. */
		for (size_t times = up_to(15) ? 1 : up_to(300); times > 0; times--)
			splice(at, 0, other_seed->data + from, size);
	}
}

static void properties_hold(void **state)
{
	const struct fuzz_target *target = *state;
	AUTO_BUFFER struct buffer other_seed = { 0 };
	size_t seeds = 0;

	memset(chance, 0x5a, sizeof(chance));
	for (; target_seed(target, seeds, &mutant); seeds++)
		target_check(target, mutant.data, mutant.size);
	assert_true(seeds > 0);
	for (int i = 0; i < MUTANTS; i++) {
		target_seed(target, up_to(seeds - 1), &mutant);
		target_seed(target, up_to(seeds - 1), &other_seed);
		for (size_t changes = 1 + up_to(up_to(MOST_CHANGES)); changes > 0; changes--)
			change(&other_seed);
		target_check(target, mutant.data, mutant.size);
	}
	buffer_release(&mutant);
}

int main(void)
{
	struct CMUnitTest tests[MOST_TARGETS];
	size_t count = 0;

	for (const struct fuzz_target *target; (target = target_at(count)); count++) {
		if (count == MOST_TARGETS)
			return 1;
		tests[count] = (struct CMUnitTest){ target->name, properties_hold,
						    .initial_state = (void *)target };
	}
	return _cmocka_run_group_tests("properties", tests, count, NULL, NULL);
}
