"""A mock of the Anthropic and OpenAI APIs. Its model runs one shell command, and then stops."""

import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "The work is finished."
USAGE = {"input_tokens": 1, "output_tokens": 1}


def anthropic_events(request, command):
    has_run = any(block.get("type") == "tool_result" for message in request["messages"]
                  if isinstance(message["content"], list) for block in message["content"])
    calls = not has_run and any(tool["name"] == "Bash" for tool in request.get("tools", []))
    if calls:
        block = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    return [
        {"type": "message_start", "message": {
            "id": f"msg_{len(request['messages'])}", "type": "message", "role": "assistant",
            "model": request["model"], "content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
         "usage": USAGE},
        {"type": "message_stop"},
    ]


def openai_events(request, command):
    if any(item.get("type") == "function_call_output" for item in request["input"]):
        item = {"type": "message", "id": "msg_1", "role": "assistant",
                "content": [{"type": "output_text", "text": ANSWER}]}
    else:
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command",
                "arguments": json.dumps({"cmd": command, "yield_time_ms": 30000})}
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed",
         "response": {"id": "resp_1", "usage": {**USAGE, "total_tokens": 2}}},
    ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.answer(404, "application/json", "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        model = {"/v1/messages": anthropic_events, "/v1/responses": openai_events}.get(
            self.path.partition("?")[0])
        if not model:
            return self.do_GET()
        self.server.bodies.append(body.decode())
        self.server.keys.add(self.headers.get("X-Api-Key")
                             or self.headers.get("Authorization", "").removeprefix("Bearer "))
        self.answer(200, "text/event-stream", "".join(
            f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
            for event in model(json.loads(body), self.server.command)))

    def log_message(self, *_):
        pass


class ModelApi(ThreadingHTTPServer):
    def __init__(self, command, host, certificate=None):
        """With a certificate and its key, it speaks HTTPS."""
        super().__init__((socket.gethostbyname(host), 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.command = command
        self.keys = set()
        self.bodies = []
        self.url = f"{'https' if certificate else 'http'}://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
