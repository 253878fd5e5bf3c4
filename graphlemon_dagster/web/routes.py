"""The board's addresses, and what a visit or a form does at each."""

import secrets
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from graphlemon_dagster.assets.keys import skill_key
from graphlemon_dagster.assets.links import BOARD, task_page
from graphlemon_dagster.core.errors import BadInput, GraphlemonError
from graphlemon_dagster.core.node_names import find_node
from graphlemon_dagster.core.skill_edits import body_of
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.actions import ACTIONS, act
from graphlemon_dagster.operations.branch_news import branch_news
from graphlemon_dagster.operations.inspection import change_so_far
from graphlemon_dagster.operations.launch_form import launch_from_form
from graphlemon_dagster.operations.options import Launch
from graphlemon_dagster.operations.skill_history import skills_behind
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.web.board import Filter, board, repos_of
from graphlemon_dagster.web.forms import filled_in, form_of
from graphlemon_dagster.web.reloading import Reloader
from graphlemon_dagster.web.rendering import render
from graphlemon_dagster.web.task_page import page_facts
from graphlemon_dagster.work.outputs import content

# A goal may be 1 MB, and a browser may write each of its bytes as three.
MOST_FORM_BYTES = 4_000_000
STATIC = Path(__file__).with_name("static")

Sent = Mapping[str, str]
Handler = Callable[[Request, Sent], Response]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


class Pages:
    def __init__(self, store: Store, reloader: Reloader) -> None:
        self._store, self._reloader = store, reloader
        # For each task, the notices that its page is to show once, such as those of its launch.
        self._notices: dict[str, list[str]] = {}
        # The task that each launch form has started, so that a form sent twice does not pay twice.
        self._launched: dict[str, str] = {}
        self._launching = threading.Lock()

    def routes(self) -> list[Route]:
        handlers: list[tuple[str, str, Handler]] = [
            ("GET", "/", lambda *_: RedirectResponse(BOARD)),
            ("GET", BOARD, self._board),
            ("GET", f"{BOARD}/", self._board),
            ("GET", f"{BOARD}/new", self._launch_form),
            ("POST", f"{BOARD}/new", self._launch),
            ("GET", f"{BOARD}/{{task}}", self._task),
            ("GET", f"{BOARD}/{{task}}/text", self._text),
            ("GET", f"{BOARD}/{{task}}/skills/{{version}}", self._skill),
            *(("POST", f"{BOARD}/{{task}}/{name}", partial(self._act, name)) for name in ACTIONS),
            ("GET", f"{BOARD}/{{task}}/{{rest:path}}", _to_the_task),
            *(("GET", f"/{file.name}", partial(_static, file)) for file in STATIC.iterdir()),
        ]
        return [Route(path, self._endpoint(h), methods=[method]) for method, path, h in handlers]

    def _endpoint(self, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                response = await run_in_threadpool(handler, request, await _form(request))
            except GraphlemonError as error:
                is_input = isinstance(error, BadInput)
                status = (404 if request.method == "GET" else 400) if is_input else 500
                response = self._page("trouble", status, error=str(error))
            response.headers.update(_HEADERS)
            return response

        return endpoint

    def _page(self, template: str, status: int = 200, **values: object) -> Response:
        state = {
            "settings_trouble": self._reloader.trouble,
            "sensors_are_off": self._reloader.is_settled
            and not self._store.home.sensors_are_running,
        }
        return HTMLResponse(render(template, **state, **values).encode(errors="replace"), status)

    def _board(self, request: Request, _: Sent) -> Response:
        return self._page(
            "board", 200, **board(self._store.briefs(), Filter.of(request.query_params))
        )

    def _launch_form(self, _: Request, sent: Sent, error: str | None = None) -> Response:
        repos, home = repos_of(self._store.briefs(newest=200)), self._store.home
        return self._page(
            "launch",
            400 if error else 200,
            form=form_of(Launch),
            sent=sent or {"repo": next(iter(repos), "")},
            error=error,
            repos=repos,
            once=secrets.token_hex(8),
            billing=home.sensors_billing_notice if home.sensors_are_running else "",
        )

    def _launch(self, request: Request, sent: Sent) -> Response:
        once, said = sent.get("once") or secrets.token_hex(8), list[str]()
        with self._launching:
            if once not in self._launched:
                try:
                    task = launch_from_form(self._store, filled_in(Launch, sent), said.append)
                except GraphlemonError as error:
                    return self._launch_form(request, sent, str(error))
                self._launched[once], self._notices[task.id] = task.id, said
        return RedirectResponse(task_page(self._launched[once]), 303)

    def _task(
        self, request: Request, sent: Sent, action: str | None = None, error: str | None = None
    ) -> Response:
        task = self._named(request)
        return self._page(
            "task",
            400 if error else 200,
            **page_facts(self._store, task),
            is_listed=task.id in self._reloader.listed,
            notices=self._notices.pop(task.id, []),
            failed_action=action,
            error=error,
            sent=sent,
        )

    def _act(self, name: str, request: Request, sent: Sent) -> Response:
        before = self._named(request)
        try:
            _require_unchanged(before, sent.get("seen"))
            given = filled_in(ACTIONS[name].options, sent)
            task = act(self._store, self._store.journal(before.id), name, given)
        except GraphlemonError as error:
            return self._task(request, sent, name, str(error))
        # A fork is a new task, and all that it has copied is old news.
        events = task.since(before.seq) if task.id == before.id else []
        self._notices[task.id] = [line for event in events for line in branch_news(event)]
        return RedirectResponse(task_page(task.id), 303)

    def _text(self, request: Request, _: Sent) -> Response:
        """One node's output, or else the diff, whole."""
        task, name = self._named(request), request.query_params.get("node")
        if not name:
            text = change_so_far(self._store, task)
        elif task.last_output(node := find_node(task, name).id):
            text = content(self._store, task, node)
        else:
            raise BadInput(f"{name} has made nothing yet.")
        return PlainTextResponse(text.encode(errors="replace"))

    def _skill(self, request: Request, _: Sent) -> Response:
        task, version = self._named(request), request.path_params["version"]
        used = (pair for node in task.attempts for pair in skills_behind(self._store, task, node))
        if not (found := next((pair for pair in used if pair[1] == version), None)):
            raise BadInput(f"No node of {task.id} worked by that version of a Skill.")
        name, text = found[0], body_of(self._store.text(found[1]))
        asset = [*skill_key(task, name).path]
        return self._page("skill", task=task, name=name, version=version, text=text, asset=asset)

    def _named(self, request: Request) -> Task:
        return self._store.find(request.path_params["task"]).read()


async def _form(request: Request) -> Sent:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_FORM_BYTES:
            raise BadInput(f"The form is over the limit of {MOST_FORM_BYTES:,} bytes.")
    return dict(parse_qsl(body.decode(errors="replace")))


def _to_the_task(request: Request, _: Sent) -> Response:
    """Redirects an unknown address below a task's. Dagster would show its own front page."""
    return RedirectResponse(task_page(quote(request.path_params["task"], safe="")))


def _static(file: Path, *_: object) -> Response:
    return FileResponse(file)


def _require_unchanged(task: Task, seen: str | None) -> None:
    """Refuses an action if the task has changed since its page was loaded."""
    if seen and task.lifecycle.cause and seen != str(task.lifecycle.cause.seq):
        raise BadInput("The task has moved on since that page was loaded. This is how it is now.")
