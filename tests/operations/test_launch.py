"""What a launch accepts, and what it refuses before anything is spent."""

import pytest

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 20}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("graphlemon.toml", b"budget = 5", "graphlemon.toml: budget: unknown key"),
        (
            "graphlemon.toml",
            b"[timeouts]\ncall = -1",
            "timeouts.call: Input should be greater than 0",
        ),
        ("graphlemon.toml", b"budget_usd = nan", "budget_usd: Input should be a finite number"),
        ("graphlemon.toml", b"[loop_limits]\ndefualt = 1", "loop_limits.defualt: unknown key"),
        ("graphlemon.toml", b'[loop_limits]\n"codr:*" = 1', "must start with a role"),
        ("graphlemon.toml", b'[models]\ncodr = "opus"', "models.codr: unknown key"),
        ("graphlemon.toml", b'notify = ["x"]', "notify cannot be set by a repository"),
        ("graphlemon.toml", b'copy_files = ["../x"]', "must be a relative path inside"),
        ("graphlemon.toml", b'copy_files = ["**.env"]', "must stand alone"),
        ("graphlemon.toml", b"test_command = ", "graphlemon.toml is not valid TOML"),
        ("graphlemon.toml", b"a = " + b"[" * 100_000, "nested too deeply"),
        ("graphlemon.toml", "a = 1".encode("utf-16"), "Save it as UTF-8"),
        ("goal.md", b" \r\n", "The goal is empty"),
        ("goal.md", b"x" * 1_000_001, "over the limit of 1,000,000 bytes"),
        ("plan.json", b"{", "plan.json cannot be parsed"),
        ("plan.json", b'{"nodes": [], "nodes": []}', "the key 'nodes' is given twice"),
        ("plan.yaml", b"coder:\n  nodes: []\n  nodes: []", "'nodes' is given twice at line 2"),
        ("plan.json", rb'{"nodes": [{"id": "a", "task_prompt": "\ud83d"}]}', "half of a surrogate"),
        ("plan.yaml", rb'nodes: [{id: a, task_prompt: "\ud83d"}]', "plan.yaml"),
        ("plan.yaml", b"nodes: [" + b"1," * 10_000 + b"]", "; and 9,980 more"),
        ("plan.yaml", b"nodes: [{id: a, depends_on: %r}]" % [*range(10_000)], "  and 9,981 more"),
        ("graphlemon.toml", b'checks."your check" = "x"', "one of the gate's own checks"),
        ("graphlemon.toml", b'checks."a`b" = "x"', "a check's name is"),
        ("plan.json", b"[]", "must hold `nodes`"),
        ("plan.json", b"[" * 100_000, "nested more than 20"),
        ("plan.yaml", b"- " * 100_000, "nested more than 20"),
        ("plan.yaml", BOMB.encode(), "expands to more than"),
        ("plan.yaml", b"nodes: []", "coder: The plan has 0 nodes"),
        ("plan.yaml", b"nodes: [{id: a, promt: x}]", "plan.yaml: nodes.0.promt: unknown key"),
        ("plan.yaml", b"nodes: [{id: a, depends_on: [b]}]", "'b' is not in this plan"),
        (
            "plan.yaml",
            b"validator: {nodes: []}\nplanner: {nodes: []}",
            "Nothing would check the work",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_plain_message(world, name, content, error):
    (world.repo / name).write_bytes(content)
    given = {"goal": ["--goal-file", name], "plan": ["A goal", "--plan", name]}
    assert error in world.cli("run", *given.get(name[:4], ["A goal"])).refusal()
    assert not world.calls() and world.ask("list").json() == []


def test_files_as_people_save_them_work_like_clean_ones(world):
    def save(name, text):
        (world.repo / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))

    save("graphlemon.toml", 'Test_Command = """\ntrue\necho é\n"""\n[LOOP_LIMITS]\n"Coder:*" = 1\n')
    save("goal.txt", "加倍\nDouble it.\n")
    outcome = world.ask("run", "--goal-file", "goal.txt", "--detach")
    assert outcome.json()["goal"] == "加倍" and "No sensors are running" in outcome.err
    settings = world.task().settings
    assert (settings.test_command, settings.loop_limits.by_key) == (
        "true\necho é\n",
        {"coder:*": 1},
    )


def test_a_plan_may_override_a_key_that_it_merges_in(world):
    (world.repo / "plan.yaml").write_text(
        "nodes:\n- &a {id: a, task_prompt: Do.}\n- &b {<<: *a, id: b}\n- {<<: *b, id: c}\n"
    )
    assert len(world.ask("run", "A goal", "--plan", "plan.yaml", "--detach").json()["nodes"]) == 9


def test_a_repository_cannot_name_the_model_that_the_days_budget_ignores(world):
    world.commit({"graphlemon.toml": '[models]\ncoder = "scripted-model"\n'})
    assert "only for the demo" in world.run_small().refusal()
