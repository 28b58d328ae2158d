#include "secret_proxy/websocket.h"

/* The first byte of a frame. */
#define FINAL 0x80
#define RESERVED 0x70
#define CONTROL 0x08
#define OPCODE 0x0f
#define CONTINUATION 0
/* The second. */
#define MASKED 0x80
#define LENGTH_16 126
#define LENGTH_64 127

#define MAX_FRAME (1U << 20)

static size_t length_size(uint64_t code)
{
	return code == LENGTH_64 ? 8 : code == LENGTH_16 ? 2 : 0;
}

static bool has_header(const struct websocket *websocket)
{
	return websocket->header_size >= 2 &&
	       websocket->header_size == 2 + length_size(websocket->header[1]);
}

static int send_frame(struct scrubber *scrubber, unsigned char first, struct buffer *payload,
		      struct buffer *out)
{
	const ssize_t ready = scrub(scrubber, payload->data, payload->size, first & FINAL);
	const uint64_t size = (uint64_t)ready;
	const uint64_t code = size < LENGTH_16 ? size : size <= UINT16_MAX ? LENGTH_16 : LENGTH_64;
	unsigned char header[10] = { first, (unsigned char)code };

	if (ready < 0)
		return -1;
	for (size_t i = 0; i < length_size(code); i++)
		header[1 + length_size(code) - i] = (unsigned char)(size >> 8 * i);
	TRY(buffer_append(out, header, 2 + length_size(code)));
	TRY(buffer_append(out, payload->data, size));
	buffer_consume(payload, size);
	return 0;
}

static int begin_frame(struct websocket *websocket)
{
	const unsigned char *header = websocket->header;

	websocket->missing = length_size(header[1]) ? 0 : header[1];
	for (size_t i = 2; i < websocket->header_size; i++)
		websocket->missing = websocket->missing << 8 | header[i];
	errno = EPROTO;
	if ((header[0] & RESERVED) || (header[1] & MASKED))
		return -1;
	if (header[0] & CONTROL)
		return (header[0] & FINAL) && websocket->missing < LENGTH_16 ? 0 : -1;
	websocket->opcode = header[0] & OPCODE;
	return 0;
}

static int take_payload(struct websocket *websocket, struct scrubber *scrubber, struct slice *input,
			struct buffer *out)
{
	const size_t size = input->size < websocket->missing ? input->size : websocket->missing;
	const bool is_control = websocket->header[0] & CONTROL;
	struct buffer *payload = is_control ? &websocket->control : &websocket->message;
	unsigned char first = websocket->opcode;

	TRY(buffer_append(payload, input->at, size));
	*input = slice_between(input->at + size, slice_end(*input));
	websocket->missing -= size;
	if (websocket->missing > 0 && payload->size < MAX_FRAME)
		return 0;
	if (websocket->missing == 0) {
		websocket->header_size = 0;
		first |= websocket->header[0] & FINAL;
	}
	if (is_control)
		return send_frame(scrubber, websocket->header[0], payload, out);
	websocket->opcode = CONTINUATION;
	return send_frame(scrubber, first, payload, out);
}

int websocket_feed(struct websocket *websocket, struct scrubber *scrubber, struct slice input,
		   struct buffer *out)
{
	while (input.size > 0) {
		if (!has_header(websocket)) {
			websocket->header[websocket->header_size++] = (unsigned char)*input.at++;
			input.size--;
			if (!has_header(websocket))
				continue;
			TRY(begin_frame(websocket));
		}
		TRY(take_payload(websocket, scrubber, &input, out));
	}
	return 0;
}

void websocket_release(struct websocket *websocket)
{
	buffer_release(&websocket->message);
	buffer_release(&websocket->control);
}
