"""An executor that runs steps on threads of the run's own process.

A step mostly waits for `claude`, so a process for each would buy nothing for its half second.
Dagster has no such executor, and the parts that one needs are not public.
"""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import dagster as dg
from dagster._core.events import EngineEventData
from dagster._core.execution.api import ExecuteRunWithPlanIterable
from dagster._core.execution.context.system import PlanExecutionContext, PlanOrchestrationContext
from dagster._core.execution.context_creation_job import PlanExecutionContextManager
from dagster._core.execution.plan.active import ActiveExecution
from dagster._core.execution.plan.execute_plan import dagster_event_sequence_for_step
from dagster._core.execution.plan.instance_concurrency_context import InstanceConcurrencyContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.retries import RetryMode

Events = Iterator[dg.DagsterEvent]
POLL_SECONDS = 0.1


class ThreadExecutor(dg.Executor):
    def __init__(self, most_steps: int) -> None:
        self._most_steps = most_steps

    @property
    def retries(self) -> RetryMode:
        return RetryMode.ENABLED

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Events:
        with_resources = PlanExecutionContextManager(
            job=plan_context.job,
            execution_plan=execution_plan,
            run_config=plan_context.run_config,
            dagster_run=plan_context.dagster_run,
            instance=plan_context.instance,
            retry_mode=self.retries,
        )
        yield from ExecuteRunWithPlanIterable(execution_plan, self._run_plan, with_resources)

    def _run_plan(self, job_context: PlanExecutionContext, execution_plan: ExecutionPlan) -> Events:
        with (
            InstanceConcurrencyContext(job_context.instance, job_context.dagster_run) as pools,
            execution_plan.start(
                self.retries, max_concurrent=self._most_steps, instance_concurrency_context=pools
            ) as active,
            ThreadPoolExecutor(self._most_steps, "step") as threads,
        ):
            yield from _run_steps(job_context, active, threads)


def _run_steps(
    context: PlanExecutionContext, active: ActiveExecution, threads: ThreadPoolExecutor
) -> Events:
    running: dict[Future[list[dg.DagsterEvent]], str] = {}
    stopping = False
    while running or not (stopping or active.is_complete):
        if active.check_for_interrupts():
            stopping = True
            active.mark_interrupted()
            interrupted = EngineEventData.interrupted(list(running.values()))
            yield dg.DagsterEvent.engine_event(context, "Asking the steps to end.", interrupted)
        for step in [] if stopping else active.get_steps_to_execute():
            events = dagster_event_sequence_for_step(
                context.for_step(step, active.get_known_state())
            )
            running[threads.submit(list, events)] = step.key
        yield from active.concurrency_event_iterator(context)
        if not running:
            time.sleep(POLL_SECONDS)
        # A step's events reach the plan only after its thread has ended. Otherwise its retry could
        # start too early.
        for ended in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
            for event in ended.result():
                yield event
                active.handle_event(event)
            active.verify_complete(context, running.pop(ended))
        yield from active.plan_events_iterator(context)
    if stopping:
        raise dg.DagsterExecutionInterruptedError
