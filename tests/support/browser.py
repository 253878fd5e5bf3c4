"""The board and Dagster's UI, in the Chromium that is on PATH."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program
from tests.support.world import free_port, wait_for

LOCATION = "/locations/graphlemon@graphlemon"
# The page must ask nothing of any host but the one under test.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
]


class Ui:
    def __init__(self, world, *arguments, **options):
        """Starts `graphlemon up`, or another command that takes --port."""
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.process = world.start(*(arguments or ["up"]), "--port", port, **options)
        self._token_file = world.home / "ui-token"
        wait_for(self._is_loaded, "the code location to load")

    @property
    def token(self):
        """Plain `dagster dev` has none."""
        return self._token_file.read_text().strip() if self._token_file.exists() else ""

    def fetch(self, path, body=None):
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self.token}"}
        request = Request(f"{self.url}{path}", body, headers)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return response.read()

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        return json.loads(self.fetch("/graphql", body))["data"]

    def jobs(self):
        query = (
            "{repositoriesOrError {... on RepositoryConnection {nodes {jobs {name description}}}}}"
        )
        repositories = self.ask(query)["repositoriesOrError"].get("nodes", [])
        return {job["name"]: job["description"] for found in repositories for job in found["jobs"]}

    def runs(self, job=None):
        query = (
            "query($j: String) "
            "{runsOrError(filter: {pipelineName: $j}) {... on Runs {results {id status}}}}"
        )
        return self.ask(query, j=job)["runsOrError"]["results"]

    def launch(self, job, config, **selection):
        where = {
            "repositoryLocationName": "graphlemon",
            "repositoryName": "graphlemon",
            "jobName": job,
        }
        mutation = (
            "mutation($p: ExecutionParams!) "
            "{launchRun(executionParams: $p) {... on LaunchRunSuccess {run {id}}}}"
        )
        answer = self.ask(mutation, p={"selector": where | selection, "runConfigData": config})
        return answer["launchRun"]["run"]["id"]

    def again(self, run_id, strategy):
        mutation = """mutation($r: String!, $s: ReexecutionStrategy!) {
            launchRunReexecution(reexecutionParams: {parentRunId: $r, strategy: $s}) {
                ... on LaunchRunSuccess {run {id}}
            }
        }"""
        return self.ask(mutation, r=run_id, s=strategy)["launchRunReexecution"]["run"]["id"]

    def terminate(self, run_id):
        self.ask("mutation($r: String!) {terminateRun(runId: $r) {__typename}}", r=run_id)
        return self.outcome(run_id)

    def log(self, run_id):
        query = """query($r: ID!) {logsForRun(runId: $r) {... on EventConnection {events {
            ... on MessageEvent {message} ... on ErrorEvent {error {message stack}}
        }}}}"""
        return str(self.ask(query, r=run_id))

    def outcome(self, run_id):
        def finished():
            status = next(run["status"] for run in self.runs() if run["id"] == run_id)
            return status if status in ("SUCCESS", "FAILURE", "CANCELED") else None

        return wait_for(finished, "the run to end", pause=0.5)

    def wait_until_listed(self, job, words):
        wait_for(lambda: words in (self.jobs().get(job) or ""), f"{job} to be listed", pause=1)

    def page(self, width=1440, height=900, **options):
        return signed_in(self.url, self.token, width, height, **options)

    def _is_loaded(self):
        assert self.process.poll() is None, "The server stopped."
        try:
            return "launch_task" in self.jobs()
        except OSError:
            return False


def private_address(url, token):
    """Where the link that `up` prints sends a browser."""
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", f"/?token={token}")
        return f"http://{urlsplit(connection.getresponse().headers['Location']).netloc}"


@contextmanager
def signed_in(url, token, width=1280, height=900, **options):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        size, url = {"width": width, "height": height}, private_address(url, token)
        page = browser.new_context(base_url=url, viewport=size, **options).new_page()
        page.set_default_timeout(90_000)
        page.goto(f"/tasks?token={token}", wait_until="commit")
        page.wait_for_url("/tasks")
        yield page
        browser.close()


def press(page, button, **fields):
    """One of a task's actions, with its fields filled in by their labels."""
    page.locator("#actions summary").get_by_text(button, exact=True).click()
    form = page.locator("#actions details[open] > form")
    for label, value in fields.items():
        field = form.get_by_label(label.replace("_", " ").capitalize(), exact=True)
        (field.select_option if label == "node" else field.fill)(value)
    form.get_by_role("button").click()


def fill_launchpad(page, job, config):
    page.goto(f"{LOCATION}/jobs/{job}/playground")
    expect(page.get_by_role("button", name="Launch Run")).to_be_enabled()
    page.locator(".CodeMirror").first.evaluate(
        "(box, text) => box.CodeMirror.setValue(text)", config
    )
    page.wait_for_timeout(1500)  # the editor hands its text on after a pause


def press_launch(page):
    page.get_by_role("button", name="Launch Run").click()
    page.wait_for_url("**/runs/*")
    return page.url.rpartition("/")[2].partition("?")[0]
