"""What holds for any graph, any rejections, and a crash between any two appends."""

from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task
from tests.core.simulation import Simulation
from tests.support.team import JUDGED, edge, node

STAGES = st.sets(st.sampled_from(["planner", "coder", "validator"]))
CHANCE = st.randoms(use_true_random=True)


@st.composite
def graphs(draw):
    nodes, edges = [], []
    for index in range(draw(st.integers(1, 7))):
        earlier = [f"n{other}" for other in range(index)]
        parents = draw(st.lists(st.sampled_from(earlier), unique=True, max_size=3)) if index else []
        actions = [None, "retry_self", "dynamic_loop_back", *["loop_back"] * bool(parents)]
        action = draw(st.sampled_from(actions))
        fields = {**JUDGED, "on_fail": {"action": action}} if action else {}
        nodes.append(node(f"n{index}", *parents, **fields))
        if action == "loop_back":
            edges.append(edge(f"n{index}", parents[0], "on_failure"))
    return nodes, edges


def unlucky(graph, by_hand, chance):
    world = Simulation(*graph, by_hand=by_hand)
    world.rejects = lambda *_: chance.random() < 0.25
    world.crashes = lambda: chance.random() < 0.1
    world.varies = lambda _: chance.random() < 0.7
    world.votes = lambda _, choices: (chance.choice([*choices, "nobody"]), "content_error")
    world.drive()
    return world


@settings(max_examples=150)
@given(graphs(), STAGES, CHANCE)
def test_a_task_ends_pays_once_and_delivers_only_what_was_checked(graph, by_hand, chance):
    world = unlucky(graph, by_hand, chance)
    task = world.task
    assert task.status in ("done", "blocked")
    assert set(Counter(world.paid).values()) <= {1}
    assert set(world.votes_paid.values()) <= {1}
    delivered = [stored for stored in task.all(ev.OutputStored) if stored.node == "deliver"]
    for delivery in delivered:
        then = Task().after(task.since(0)[: delivery.seq - 1])
        assert {node.id for node in then.graph} - {*then.freshness.settled} == {"deliver"}
        assert delivery.output.commit == then.output("acceptance").commit
    assert delivered or task.status == "blocked"


@settings(max_examples=60)
@given(graphs(), STAGES, CHANCE)
def test_an_accepted_node_runs_again_only_if_it_was_sent_back_or_its_inputs_changed(
    graph, by_hand, chance
):
    task = unlucky(graph, by_hand, chance).task
    for node_id, attempts in task.attempts.items():
        sent_back = [loop.seq for loop in task.all(ev.LoopBackTriggered) if node_id in loop.targets]
        for earlier, later in pairwise(attempts):
            if earlier.judgment and earlier.judgment.ok:
                asked = any(earlier.started.seq < seq < later.started.seq for seq in sent_back)
                assert asked or earlier.started.fingerprint != later.started.fingerprint


@settings(max_examples=60)
@given(graphs(), st.data())
def test_a_send_back_redoes_exactly_the_target_and_its_dependents(graph, data):
    world = Simulation(*graph)
    assert world.drive() == "done"
    target = data.draw(st.sampled_from([node.id for node in world.task.graph.planned("coder")]))
    world.paid.clear()
    world.send_back(target)
    assert world.drive() == "done"
    assert world.runs() == Counter({target, *world.task.graph.descendants([target])})


@settings(max_examples=30)
@given(graphs(), st.data())
def test_a_send_back_that_changes_nothing_redoes_nothing_but_the_verdict(graph, data):
    world = Simulation(*graph)
    world.varies = lambda _: False
    world.drive()
    target = data.draw(st.sampled_from([n.id for n in world.task.graph if n.kind == "work"]))
    world.paid.clear()
    world.send_back(target)
    assert (world.drive(), world.runs()) == ("done", {target: 1, "final_verdict": 1, "deliver": 1})


@settings(max_examples=30)
@given(graphs(), STAGES, CHANCE)
def test_the_stored_journal_alone_gives_the_same_task(graph, by_hand, chance):
    task = unlucky(graph, by_hand, chance).task
    stored = [(e.stored_name(), e.seq, e.model_dump_json()) for e in task.since(0)]
    again = Task().after(
        [
            ev.EVENT_TYPES[name].model_validate_json(body).model_copy(update={"seq": seq})
            for name, seq, body in stored
        ]
    )
    assert (again.lifecycle, again.freshness) == (task.lifecycle, task.freshness)


@given(st.sets(st.text("aA_.- /é中1", min_size=1, max_size=5), min_size=2, max_size=40))
def test_any_ids_get_distinct_names_that_dagster_and_git_accept(ids):
    names = {safe_name(f"coder.{name}") for name in ids}
    assert len(names) == len(ids)
    assert all(name.isascii() and name.isidentifier() for name in names)


@settings(max_examples=40)
@given(graphs(), STAGES, CHANCE)
def test_freshness_is_the_same_however_the_journal_was_read(graph, by_hand, chance):
    events, task = unlucky(graph, by_hand, chance).task.since(0), Task()
    while task.seq < len(events):
        task = task.after(events[task.seq : task.seq + chance.randint(1, 6)])
        at_once = Task().after(events[: task.seq])
        # The order matters too, since rejections are answered in it.
        found, right = (map(dict.items, vars(t.freshness).values()) for t in (task, at_once))
        assert [*map(list, found)] == [*map(list, right)]
