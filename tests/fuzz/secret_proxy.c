/* What a server sends to the secret proxy, apart from the HTTP that a library parses. */
#include "secret_proxy/websocket.h"
#include "target.h"

#define VALUE "sk-Ab/cD_0123"
#define PLACEHOLDER "sk-zyxwvutsrq"

/* However the stream is split, it keeps its length, and the mask finds nothing in it. */
static void responses(const struct input *in)
{
	AUTO(scrubber_release) struct scrubber scrubber = { 0 };
	AUTO_BUFFER struct buffer whole = { 0 }, held = { 0 }, sent = { 0 };

	REQUIRE(scrubber_add(&scrubber, VALUE, PLACEHOLDER) == 0);
	REQUIRE(buffer_append(&whole, in->bytes, in->size) == 0);
	REQUIRE(scrub(&scrubber, whole.data, whole.size, true) == (ssize_t)in->size);
	for (size_t i = 0; i < in->size; i++) {
		ssize_t ready;

		REQUIRE(buffer_append(&held, in->bytes + i, 1) == 0);
		REQUIRE((ready = scrub(&scrubber, held.data, held.size, i + 1 == in->size)) >= 0);
		REQUIRE(buffer_append(&sent, held.data, (size_t)ready) == 0);
		buffer_consume(&held, (size_t)ready);
	}
	mask_reset(&scrubber.mask);
	REQUIRE(mask_finds(&scrubber.mask, whole.data, whole.size) == 0);
	REQUIRE(sent.size == in->size && mask_finds(&scrubber.mask, sent.data, sent.size) == 0);
}

static int feed_frames(struct slice input, size_t step, struct buffer *out)
{
	AUTO(scrubber_release) struct scrubber scrubber = { 0 };
	AUTO(websocket_release) struct websocket websocket = { 0 };

	REQUIRE(scrubber_add(&scrubber, VALUE, PLACEHOLDER) == 0);
	for (size_t at = 0; at < input.size; at += step)
		TRY(websocket_feed(&websocket, &scrubber, (struct slice){ input.at + at, step },
				   out));
	return 0;
}

/* Frames do not depend on how they arrive, and those that are sent on are valid. */
static void websocket_frames(const struct input *in)
{
	const struct slice input = { in->bytes, in->size };
	AUTO_BUFFER struct buffer whole = { 0 }, split = { 0 }, again = { 0 };

	REQUIRE(feed_frames(input, in->size, &whole) == feed_frames(input, 1, &split));
	REQUIRE(holds(&whole, split.data, split.size));
	REQUIRE(feed_frames((struct slice){ whole.data, whole.size }, 1, &again) == 0);
	REQUIRE(holds(&whole, again.data, again.size));
}

const struct fuzz_target secret_proxy_targets[] = {
	{ "scrubbed-responses", responses,
	  .seeds = SEEDS("a " VALUE VALUE "\n", "\"sk-Ab\\/cD\\u005f0123\" sk-Ab%2FcD&#95;0123",
			 "Basic bWU6c2stQWIvY0RfMDEyMw== c2stQWIvY0RfMDEyMw==") },
	{ "websocket-frames", websocket_frames,
	  .seeds = SEEDS("\x81\x0d" VALUE, "\x01\x05sk-Ab\x89\x01!\x80\x08/cD_0123",
			 "\x82\x7e\x01\x01" VALUE) },
	{ 0 },
};
