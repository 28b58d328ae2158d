/*
 * A server on port 7000 that answers every connection, and dies later of what it was sent:
 *
 *	late	in a thread, a moment later	now	before it answers
 *	arm	not at all			fire	before it answers, if it was armed
 *	once	before it answers, unless /out/died exists
 *	deaf	once it has refused a connection, unless /out/died exists
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *volatile null;

static void *expire(void *unused)
{
	usleep(150000);
	*null = 1;
	return unused;
}

static void obey(const char *input)
{
	static int is_armed;

	is_armed |= strstr(input, "arm") != NULL;
	if (strstr(input, "now"))
		null[1] = 1;
	if (strstr(input, "fire") && is_armed)
		null[2] = 1;
	if (strstr(input, "once") && open("/out/died", O_CREAT | O_EXCL, 0644) >= 0)
		null[3] = 1;
}

/* AttemptFails is the seventh number, in the last line about TCP. */
static long count_refusals(void)
{
	FILE *counters = fopen("/proc/net/snmp", "r");
	char line[1024];
	long count = -1;

	while (fgets(line, sizeof(line), counters)) {
		char *at = line + strlen("Tcp:");

		for (int i = 0; i < 7 && strncmp(line, "Tcp:", 4) == 0; i++)
			count = strtol(at, &at, 10);
	}
	fclose(counters);
	return count;
}

static void refuse_and_die(int listener, int peer)
{
	const long before = count_refusals();

	close(listener);
	close(peer);
	while (count_refusals() == before)
		usleep(10000);
	null[4] = 1;
}

int main(void)
{
	const struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7000) };
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 8) < 0)
		return 2;
	for (;;) {
		const int peer = accept(listener, NULL, NULL);
		char input[256] = "";
		pthread_t thread;

		if (recv(peer, input, sizeof(input) - 1, MSG_WAITALL) > 0)
			obey(input);
		dprintf(peer, "ok\n");
		if (strstr(input, "deaf") && open("/out/died", O_CREAT | O_EXCL, 0644) >= 0)
			refuse_and_die(listener, peer);
		close(peer);
		if (strstr(input, "late"))
			pthread_create(&thread, NULL, expire, NULL);
	}
}
