#include "base/secrets/matcher.h"

#include "base/buffer.h"

static uint32_t child_of(const struct matcher *matcher, uint32_t state, unsigned char byte)
{
	if (state == 0)
		return matcher->first[byte];
	state = matcher->states[state].child;
	while (state && matcher->states[state].byte != byte)
		state = matcher->states[state].sibling;
	return state;
}

static uint32_t follow(const struct matcher *matcher, uint32_t state, unsigned char byte)
{
	uint32_t next;

	while (!(next = child_of(matcher, state, byte)) && state)
		state = matcher->states[state].fallback;
	return next;
}

int matcher_add(struct matcher *matcher, const char *pattern, size_t size)
{
	uint32_t state = 0;

	if (size >= UINT32_MAX - matcher->count) {
		errno = ENOMEM;
		return -1;
	}
	if (matcher->count == 0 && !ARRAY_ADD(matcher->states, matcher->count))
		return -1;
	for (size_t i = 0; i < size; i++) {
		const unsigned char byte = (unsigned char)pattern[i];
		uint32_t next = child_of(matcher, state, byte);

		if (!next) {
			next = (uint32_t)matcher->count;
			if (!ARRAY_ADD(matcher->states, matcher->count))
				return -1;
			matcher->states[next] =
				(struct matcher_state){ .sibling = matcher->states[state].child,
							.length = (uint32_t)i + 1,
							.byte = byte };
			matcher->states[state].child = next;
			if (state == 0)
				matcher->first[byte] = next;
		}
		state = next;
	}
	matcher->states[state].match = (uint32_t)size;
	if (size > matcher->longest)
		matcher->longest = size;
	return 0;
}

/* Breadth first, since a state's fallback is shorter than the state. */
int matcher_finish(struct matcher *matcher)
{
	struct matcher_state *states = matcher->states;
	AUTO_FREE uint32_t *queue = calloc(matcher->count + 1, sizeof(*queue));

	if (!queue)
		return -1;
	for (size_t head = 0, tail = 1; head < matcher->count; head++) {
		const uint32_t parent = queue[head];

		for (uint32_t at = states[parent].child; at; at = states[at].sibling) {
			struct matcher_state *state = &states[at];

			if (parent)
				state->fallback =
					follow(matcher, states[parent].fallback, state->byte);
			if (!state->match)
				state->match = states[state->fallback].match;
			queue[tail++] = at;
		}
	}
	return 0;
}

size_t matcher_step(const struct matcher *matcher, uint32_t *state, unsigned char byte)
{
	uint32_t next = follow(matcher, *state, byte);
	const size_t match = matcher->states[next].match;

	/* A state that cannot grow would make the caller hold its bytes back for nothing. */
	while (next && !matcher->states[next].child)
		next = matcher->states[next].fallback;
	*state = next;
	return match;
}

void matcher_release(struct matcher *matcher)
{
	free(take_pointer(&matcher->states));
}
