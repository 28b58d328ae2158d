/*
 * With no argument, lists the targets. Otherwise it is libFuzzer, for the target that
 * VITRO_FUZZ_TARGET names, and first writes that target's seeds into VITRO_FUZZ_CORPUS, if set.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "fs/pending_file.h"
#include "target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct fuzz_target *chosen;

void property_broken(const char *file, int line, const char *property)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
	abort();
}

static void write_seeds(const char *directory)
{
	AUTO_CLOSE int dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_BUFFER struct buffer seed = { 0 };

	for (size_t i = 0; target_seed(chosen, i, &seed); i++) {
		AUTO_FREE char *name = format_text("seed-%zu", i);

		REQUIRE(name && replace_file(dir, name, seed.data, seed.size) == 0);
	}
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("VITRO_FUZZ_TARGET"), *corpus = getenv("VITRO_FUZZ_CORPUS");

	for (size_t i = 0; target_at(i); i++) {
		if (*argc == 1)
			puts(target_at(i)->name);
		if (name && strcmp(name, target_at(i)->name) == 0)
			chosen = target_at(i);
	}
	if (*argc == 1)
		exit(0);
	if (!chosen) {
		fprintf(stderr, "%s: VITRO_FUZZ_TARGET names no target\n", **argv);
		exit(2);
	}
	if (corpus)
		write_seeds(corpus);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	target_check(chosen, bytes, size);
	return 0;
}
