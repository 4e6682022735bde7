import asyncio
import gc
import threading

import pytest

from myra_protos.common.v1.priority_pb2 import (
    PRIORITY_BACKGROUND,
    PRIORITY_NORMAL,
    PRIORITY_UNSPECIFIED,
    PRIORITY_URGENT,
)
from myra_service.scheduler import Scheduler

DEADLINE_S = 20


async def submit(scheduler, work, priority=PRIORITY_NORMAL):
    task = asyncio.create_task(scheduler.run(priority, work))
    await asyncio.sleep(0)
    return task


async def occupy(scheduler, then=lambda: None):
    gate = threading.Event()
    return gate, await submit(scheduler, lambda: (gate.wait(DEADLINE_S), then()))


async def test_waiting_work_runs_by_priority_and_then_by_arrival():
    scheduler, order = Scheduler(), []
    gate, first = await occupy(scheduler)
    arrivals = {
        "background": PRIORITY_BACKGROUND,
        "normal": PRIORITY_NORMAL,
        "unspecified": PRIORITY_UNSPECIFIED,
        "later normal": PRIORITY_NORMAL,
        "urgent": PRIORITY_URGENT,
    }
    tasks = [await submit(scheduler, lambda name=name: order.append(name), arrivals[name]) for name in arrivals]
    assert scheduler.load == 6
    gate.set()
    await asyncio.gather(first, *tasks)
    assert order == ["urgent", "normal", "unspecified", "later normal", "background"]
    assert scheduler.load == 0


async def test_workers_run_side_by_side():
    scheduler, meeting = Scheduler(2), threading.Barrier(2, timeout=DEADLINE_S)
    places = await asyncio.gather(*(scheduler.run(PRIORITY_NORMAL, meeting.wait) for _ in range(2)))
    assert sorted(places) == [0, 1]


async def test_an_error_reaches_the_caller_and_frees_the_worker():
    scheduler = Scheduler()
    with pytest.raises(ZeroDivisionError):
        await scheduler.run(PRIORITY_NORMAL, lambda: 1 / 0)
    assert await scheduler.run(PRIORITY_NORMAL, lambda: 7) == 7


async def test_cancelled_waiting_work_never_runs():
    scheduler, ran = Scheduler(), []
    gate, _ = await occupy(scheduler)
    withdrawn = await submit(scheduler, lambda: ran.append("withdrawn"))
    withdrawn.cancel()
    assert scheduler.load == 1
    gate.set()
    await scheduler.run(PRIORITY_BACKGROUND, lambda: ran.append("next"))
    assert ran == ["next"]


async def test_cancelled_running_work_counts_until_its_thread_ends_and_its_error_is_dropped():
    scheduler, unhandled = Scheduler(), []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))
    gate, running = await occupy(scheduler, then=lambda: 1 / 0)
    running.cancel()
    await asyncio.wait([running])
    assert scheduler.load == 1
    gate.set()
    await scheduler.run(PRIORITY_NORMAL, gc.collect)
    assert (scheduler.load, unhandled) == (0, [])


@pytest.mark.parametrize("steps", range(6))
async def test_no_worker_is_lost_whenever_a_cancel_meets_the_hand_over(steps):
    scheduler = Scheduler()
    gate, _ = await occupy(scheduler)
    cancelled = await submit(scheduler, lambda: None)
    last = await submit(scheduler, lambda: "ran")
    gate.set()
    # Blocks the loop until the thread has reported, so that the steps below are counted from that report.
    scheduler._threads.submit(int).result(DEADLINE_S)
    for _ in range(steps):
        await asyncio.sleep(0)
    cancelled.cancel()
    async with asyncio.timeout(DEADLINE_S):
        assert await last == "ran"
    assert scheduler.load == 0
