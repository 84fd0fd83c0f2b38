"""One command: wait for its turn, then take model steps and make tool calls until there is an answer.

Each activity reads and writes first-write-wins rows, and signals only say that there is something new to read. So a
retry, a reset or a signal applied twice changes nothing.
"""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar
from uuid import UUID

from temporalio import workflow
from temporalio.common import Priority
from temporalio.exceptions import FailureError, is_cancelled_exception

from contracts.errors import (
    BrowserUnavailable,
    CommandClosed,
    DeadlineExceeded,
    ModelReplyInvalid,
    ModelWorkerUnavailable,
    SaysoError,
    ToolBudgetExceeded,
)
from contracts.flow import (
    MODEL_QUEUE,
    CallOrder,
    CallRef,
    CallReport,
    CommandEnding,
    CommandInput,
    DirectReport,
    Outcome,
    PendingCall,
    Progress,
    RunOrder,
    StepOrder,
    StepReport,
    TurnWork,
)
from contracts.phrasing import DIRECT_TOOL
from workflows.common import HEARTBEAT_TIMEOUT, UNTIL_IT_WORKS, end_with, failure_code, run_locally

T = TypeVar("T")

MAX_REPAIRS = 2
RESEND_CALL_MS = 3000
# The model step keeps to the budget itself; Temporal's timeout is for one that cannot.
STEP_GRACE_MS = 5000


@workflow.defn
class CommandWorkflow:
    @workflow.init
    def __init__(self, command: CommandInput) -> None:
        self._command = command
        self._turn = command.turn
        self._progress = command.progress or Progress(needs_model=command.direct != "page")
        self._cancelled = False
        self._woken = False
        self._settled_calls: set[UUID] = set()

    @workflow.signal
    def cancel(self) -> None:
        self._cancelled = True

    @workflow.signal
    def wake(self) -> None:
        """Something has changed for the pending call: an approval, a decision or a browser that came back."""
        self._woken = True

    @workflow.signal
    def tool_result(self, call_id: UUID) -> None:
        self._settled_calls.add(call_id)

    @workflow.run
    async def run(self, command: CommandInput) -> Outcome:
        progress = self._progress
        try:
            if progress.pending:
                await self._work()
            elif not (command.direct == "chat" and await self._take_direct_step(1)):
                await self._take_turn()
                await self._work()
            outcome = Outcome(state="done")
        except (SaysoError, FailureError, asyncio.CancelledError) as error:
            outcome = _outcome_of(error)
        usage = progress.model
        ending = CommandEnding(turn=self._turn, outcome=outcome, model_ms=usage.active_ms, tool_ms=progress.tool_ms)
        summary = f"End as {outcome.error_code or outcome.state}: {usage.describe()}"
        outcome = await run_locally("finish_command", ending, Outcome, summary)
        outcome.usage = usage.describe()
        return end_with(outcome)

    async def _take_turn(self) -> None:
        if await run_locally(
            "claim_turn", TurnWork(turn=self._turn), bool, "Take a slot, if it is this command's turn"
        ):
            return
        await self._unless_cancelled(
            workflow.start_activity(
                "await_turn",
                TurnWork(turn=self._turn),
                start_to_close_timeout=timedelta(hours=1),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=UNTIL_IT_WORKS,
                summary="Wait for a slot",
            )
        )

    async def _work(self) -> None:
        progress, repairs = self._progress, 0
        while True:
            if progress.pending and await self._call_tool(progress.pending):
                return
            progress.pending = None
            progress.step += 1
            step = None if progress.needs_model else await self._take_direct_step(progress.step)
            if step is None:
                progress.needs_model = True
                step = await self._take_step(progress.step)
            repairs = repairs + 1 if step.unusable else 0
            if repairs > MAX_REPAIRS:
                raise ModelReplyInvalid
            if step.call:
                self._count_actions(step.call.name != DIRECT_TOOL)
                summary = f"Step {progress.step} calls {step.call.name}: {step.describe()}"
                progress.pending = PendingCall(call=step.call, summary=summary)
            elif not step.unusable:
                return

    async def _take_direct_step(self, number: int) -> StepReport | None:
        order = StepOrder(turn=self._turn, step=number, budget_ms=self._require_budget())
        return (await run_locally("take_direct_step", order, DirectReport, f"Step {number}, if it needs no model")).step

    async def _take_step(self, number: int) -> StepReport:
        budget_ms = self._require_budget()
        step: StepReport = await self._unless_cancelled(
            workflow.start_activity(
                "take_model_step",
                StepOrder(turn=self._turn, step=number, budget_ms=budget_ms),
                result_type=StepReport,
                task_queue=MODEL_QUEUE,
                schedule_to_start_timeout=timedelta(seconds=self._command.model_wait_seconds),
                start_to_close_timeout=timedelta(milliseconds=budget_ms + STEP_GRACE_MS),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=UNTIL_IT_WORKS,
                # No piece of text may follow the `cancelled` event.
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
                priority=Priority(fairness_key=str(self._turn.user_id)),
                summary=f"Model step {number}",
            )
        )
        self._progress.model.add(step)
        return step

    async def _call_tool(self, pending: PendingCall) -> bool:
        """Sends the call until it has an outcome, and says whether that ends the command.

        Whoever runs it must run it once, however often it arrives.
        """
        call, summary = pending.call, pending.summary
        order = CallOrder(turn=self._turn, call=call)
        while True:
            budget_ms = self._require_budget()
            patience_ms = self._command.browser_wait_seconds * 1000 - pending.waited_ms
            if patience_ms < 1:
                raise BrowserUnavailable
            # Temporal terminates a workflow whose history is too long, and whatever can lengthen one passes here.
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(self._command.model_copy(update={"progress": self._progress}))
            self._woken, began = False, workflow.now()
            match await run_locally("dispatch_call", order, str, summary):
                case "settled":
                    return False
                case "on_server":
                    if (report := await self._run_on_server(call, budget_ms, summary)).settled:
                        return report.ends
                case "requeued":
                    await self._take_turn()
                case "approval":
                    await workflow.wait_condition(lambda: self._woken or self._cancelled)
                    pending.waited_ms = 0
                case "sent":
                    await self._await_result(pending, began, min(RESEND_CALL_MS, patience_ms, budget_ms))
                    if call.id in self._settled_calls:
                        return False

    async def _run_on_server(self, call: CallRef, budget_ms: float, summary: str) -> CallReport:
        progress = self._progress
        actions_left = self._command.max_tool_actions - progress.actions
        report: CallReport = await self._unless_cancelled(
            workflow.start_activity(
                "run_call",
                RunOrder(turn=self._turn, call=call, budget_ms=budget_ms, actions_left=actions_left),
                result_type=CallReport,
                start_to_close_timeout=timedelta(milliseconds=budget_ms + STEP_GRACE_MS),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=UNTIL_IT_WORKS,
                summary=summary,
            )
        )
        progress.tool_ms += report.active_ms
        self._count_actions(report.nested_actions)
        if report.starts_over:
            progress.actions = 0
            progress.excused_ms = progress.model.active_ms + progress.tool_ms
        return report

    def _count_actions(self, number: int) -> None:
        self._progress.actions += number
        if self._progress.actions > self._command.max_tool_actions:
            raise ToolBudgetExceeded

    async def _await_result(self, pending: PendingCall, began: datetime, limit_ms: float) -> None:
        """An outage counts for one round at most, because it is not the command's doing."""
        waited_ms = limit_ms
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: pending.call.id in self._settled_calls or self._woken or self._cancelled,
                timeout=timedelta(milliseconds=limit_ms),
                # The UI's timeline shows a timer's summary, but not a local activity's.
                timeout_summary=pending.summary,
            )
            waited_ms = min((workflow.now() - began) / timedelta(milliseconds=1), limit_ms)
        self._progress.tool_ms += waited_ms
        pending.waited_ms += waited_ms

    async def _unless_cancelled(self, activity: workflow.ActivityHandle[T]) -> T:
        await workflow.wait_condition(lambda: activity.done() or self._cancelled)
        activity.cancel()
        return await activity

    def _require_budget(self) -> float:
        """The active time that is left, if the command may go on."""
        if self._cancelled:
            raise CommandClosed
        progress = self._progress
        left_ms = self._command.budget_ms + progress.excused_ms - progress.model.active_ms - progress.tool_ms
        if left_ms < 1:
            raise DeadlineExceeded
        return left_ms


def _outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, SaysoError):
        code = error.code
    elif isinstance(error, FailureError) and not is_cancelled_exception(error):
        code = failure_code(error, no_worker=ModelWorkerUnavailable, timed_out=DeadlineExceeded)
    else:
        code = CommandClosed.code
    return Outcome(state="cancelled") if code == CommandClosed.code else Outcome(state="failed", error_code=code)
