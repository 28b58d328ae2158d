/*
 * Detects reads of decoy files with inotify, which costs other files nothing and works through any
 * link.
 */
#include <string.h>
#include <sys/inotify.h>

#include "init/supervisor/observe/state.h"
#include "init/supervisor/state.h"

/* IN_CLOSE_NOWRITE is the only event for a file that is read through mmap(). */
#define READS (IN_ACCESS | IN_CLOSE_NOWRITE)

void decoys_open(struct observer *observer, const struct supervisor *sup)
{
	struct decoys *decoys = &observer->decoys;

	if (decoys->paths.count == 0)
		return;
	decoys->copies_before = sup->file_readers;
	decoys->watches = calloc(decoys->paths.count, sizeof(*decoys->watches));
	decoys->events = decoys->watches ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	if (decoys->events < 0) {
		event_queue_gap(&observer->queue, TOPIC_DECOYS, EVENT_TOTAL,
				"inotify cannot be used: %s", strerror(errno));
		return;
	}
	for (size_t i = 0; i < decoys->paths.count; i++) {
		/*
		 * Each watch fires once, so that a flood of reads of one decoy cannot crowd out
		 * another.
		 */
		decoys->watches[i] = inotify_add_watch(decoys->events, decoys->paths.items[i],
						       READS | IN_ONESHOT | IN_DONT_FOLLOW);
		if (decoys->watches[i] < 0)
			event_queue_gap(&observer->queue, TOPIC_DECOYS, 0, "cannot watch %s: %s",
					decoys->paths.items[i], strerror(errno));
	}
}

static void report_read(struct observer *observer, const struct supervisor *sup, char *path)
{
	event_queue_add(
		&observer->queue,
		&(struct event){ .topic = TOPIC_DECOYS, .command = NO_COMMAND, .text = path });
	if (sup->file_readers != observer->decoys.copies_before)
		event_queue_gap(&observer->queue, TOPIC_DECOYS, 0,
				"files were copied out or compared while the command ran, "
				"and that may be what read %s",
				path);
}

void decoys_check(struct observer *observer, const struct supervisor *sup)
{
	struct decoys *decoys = &observer->decoys;
	char bytes[4096];
	ssize_t got;

	while (decoys->events >= 0 && (got = read(decoys->events, bytes, sizeof(bytes))) > 0) {
		struct inotify_event event;

		for (size_t at = 0; at < (size_t)got; at += sizeof(event) + event.len) {
			memcpy(&event, bytes + at, sizeof(event));
			for (size_t i = 0; i < decoys->paths.count && (event.mask & READS); i++)
				if (decoys->watches[i] == event.wd)
					report_read(observer, sup, decoys->paths.items[i]);
		}
	}
}

void decoys_release(struct decoys *decoys)
{
	close_fd(&decoys->events);
	strlist_release(&decoys->paths);
	free(take_pointer(&decoys->watches));
}
