"""A scripted model behind the APIs that the coding agents speak, on loopback.

A script is a generator. It yields `Run` or `Say`, and is sent whatever text is new in
the agent's next request.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_ids = count(1)


class Run(str):
    """A shell command."""


class Say(str):
    """The end of a turn."""


class Use:
    """Another of Claude Code's tools."""

    def __init__(self, tool, **arguments):
        self.tool, self.arguments = tool, arguments


def anthropic(move):
    if isinstance(move, Run):
        move = Use("Bash", command=move)
    if isinstance(move, Use):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": move.tool}
        arguments = json.dumps(move.arguments)
        delta = {"type": "input_json_delta", "partial_json": arguments}
        block["input"], reason = {}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, reason = {"type": "text_delta", "text": move}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant"}
    message |= {"model": "scripted", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(move):
    if isinstance(move, Run):
        item = {"type": "function_call", "call_id": f"call_{next(_ids)}"}
        item |= {"name": "exec_command", "arguments": json.dumps({"cmd": move})}
    else:
        content = [{"type": "output_text", "text": move}]
        item = {"type": "message", "role": "assistant", "content": content}
    response = {"id": f"resp_{next(_ids)}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def openai_chat(move):
    if isinstance(move, Run):
        arguments = json.dumps({"command": move, "description": "a command"})
        call = {"index": 0, "id": f"call_{next(_ids)}", "type": "function"}
        call["function"] = {"name": "bash", "arguments": arguments}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, reason = {"content": move}, "stop"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}}
    choice["finish_reason"] = reason
    chunk = {"id": f"chat_{next(_ids)}", "object": "chat.completion.chunk"}
    return [{**chunk, "created": 1, "model": "scripted", "choices": [choice]}]


def gemini(move):
    if isinstance(move, Run):
        call = {"name": "run_shell_command", "args": {"command": move}}
        part = {"functionCall": call}
    else:
        part = {"text": move}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


DIALECTS = {
    "/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini,
}


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


class Model:
    def __init__(self, script):
        self.script = script
        self.heard = []  # what was new in each request
        self._last_request = []
        next(script)

    def move(self, request):
        if not request.get("tools"):  # a title, or some other errand of the agent's
            return Say("ok")
        strings = strings_in(request)
        new = list(strings)
        for text in self._last_request:
            if text in new:
                new.remove(text)
        self._last_request = strings
        self.heard.append("\n".join(new))
        try:
            return self.script.send(self.heard[-1])
        except StopIteration:
            return Say("My script has ended.")


@contextmanager
def serving(model):
    """Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"]))
            path = self.path.partition("?")[0]
            ending = next(filter(path.endswith, DIALECTS), None)
            if not ending:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in DIALECTS[ending](model.move(json.loads(request))):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
