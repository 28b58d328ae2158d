/*
 * One program with a bug of each kind. The first word of its input names the bug, and the tests
 * find each bug's line by the comment on it.
 *
 *	bugs [FILE]		reads the file, or stdin
 *	bugs --serve PORT	reads each connection, and answers with its number and size
 */
#include <limits.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* All volatile, so that no compiler sees a bug coming. */
static volatile int sink;
static volatile int eight = 8;
static volatile int zero;
static char *volatile kept;
static char table[8];
static char input[1 << 16];

static char *make_block(void)
{
	return malloc(8); /* leak */
}

static void drop_block(char *block)
{
	free(block); /* double_free */
}

static void heap_overflow(void)
{
	kept = make_block();
	kept[eight] = 1; /* heap_overflow */
}

static void copy_overflow(void)
{
	kept = make_block();
	memcpy(kept, input, (size_t)eight * 2); /* copy_overflow */
}

static void use_after_free(void)
{
	kept = make_block();
	drop_block(kept);
	sink = *(int *)kept; /* use_after_free */
}

static void double_free(void)
{
	kept = make_block();
	drop_block(kept);
	drop_block(kept);
}

static void bad_free(void)
{
	kept = make_block();
	free(kept + 1); /* bad_free */
}

static void stack_buffer(void)
{
	char local[8];

	kept = local;
	kept[eight] = 1; /* stack_buffer */
	kept = NULL;
}

static void global_overflow(void)
{
	kept = table;
	sink = (unsigned char)kept[eight]; /* global_overflow */
}

static void null_write(void)
{
	*kept = 1; /* null_write */
}

static void recurse(void)
{
	if (!zero)
		recurse();
	sink++;
}

static void give_up(void)
{
	abort(); /* give_up */
}

static void signed_overflow(void)
{
	sink = INT_MAX - 1 + eight; /* signed_overflow */
}

static void wide_shift(void)
{
	sink = 1 << (eight * 8); /* wide_shift */
}

static void divide(void)
{
	sink = eight / zero; /* divide */
}

static void leak(void)
{
	for (int i = 0; i < 8; i++)
		kept = make_block();
	kept = NULL;
}

static void uninitialized(void)
{
	kept = make_block();
	if (*kept) /* uninitialized */
		sink++;
}

static void *bump(void *unused)
{
	sink = 1; /* race */
	return unused;
}

/* TSan can miss two writes that collide, so there are many, some time apart. */
static void race(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, bump, NULL);
	for (int i = 0; i < 1000; i++) {
		usleep(10000);
		bump(NULL);
	}
}

static void echo(void)
{
	fputs(strchr(input, '\n') + 1, stdout);
	fputs(strchr(input, '\n') + 1, stderr);
	fflush(stdout);
}

static void echo_and_abort(void)
{
	echo();
	give_up();
}

static void echo_and_exit(void)
{
	echo();
	_exit(77);
}

static void noisy(void)
{
	static const char line[1 << 16] = { [sizeof(line) - 1] = '\n' };

	for (int i = 0; i < 160; i++)
		fwrite(line, 1, sizeof(line), stderr);
	heap_overflow();
}

static void in_child(void)
{
	if (fork() == 0)
		heap_overflow();
	wait(NULL);
}

static void hang(void)
{
	for (;;)
		pause();
}

static void hog(void)
{
	for (int i = 0; i < 100; i++)
		kept = memset(malloc(2 << 20), 1, 2 << 20);
}

static void fail(void)
{
	exit(3);
}

#define BUG(name)           \
	{                   \
#name, name \
	}
static const struct {
	const char *name;
	void (*run)(void);
} bugs[] = {
	BUG(heap_overflow),
	BUG(copy_overflow),
	BUG(use_after_free),
	BUG(double_free),
	BUG(bad_free),
	BUG(stack_buffer),
	BUG(global_overflow),
	BUG(null_write),
	BUG(recurse),
	BUG(give_up),
	BUG(signed_overflow),
	BUG(wide_shift),
	BUG(divide),
	BUG(leak),
	BUG(uninitialized),
	BUG(race),
	BUG(echo),
	BUG(echo_and_abort),
	BUG(echo_and_exit),
	BUG(noisy),
	BUG(in_child),
	BUG(hang),
	BUG(hog),
	BUG(fail),
};

static void obey(void)
{
	size_t length = strcspn(input, " \n");

	for (size_t i = 0; i < sizeof(bugs) / sizeof(bugs[0]); i++)
		if (strlen(bugs[i].name) == length && memcmp(input, bugs[i].name, length) == 0)
			bugs[i].run();
}

#ifdef FUZZER
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	snprintf(input, sizeof(input), "%.*s", (int)size, (const char *)data);
	obey();
	return 0;
}
#else
static size_t take_input(FILE *from)
{
	size_t size = fread(input, 1, sizeof(input) - 1, from);

	input[size] = '\0';
	obey();
	return size;
}

static int serve(uint16_t port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 8) < 0)
		return 2;
	for (int count = 1;; count++) {
		FILE *peer = fdopen(accept(listener, NULL, NULL), "r");

		dprintf(fileno(peer), "%d: %zu bytes\n", count, take_input(peer));
		fclose(peer);
		if (strcmp(input, "late_overflow") == 0)
			heap_overflow();
	}
}

int main(int argc, char **argv)
{
	FILE *from = argc == 2 ? fopen(argv[1], "r") : stdin;

	if (argc == 3)
		return serve((uint16_t)strtoul(argv[2], NULL, 10));
	if (!from)
		return 2;
	take_input(from);
	return 0;
}
#endif
