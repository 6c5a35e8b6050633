"""Measures how well workers keep going through a long backlog, and exits 1 if they miss the target.

A project may run a fixed number of jobs at once, which are its slots. This prints the share of the time for which
those slots are running a job. The timeouts, the lease and the concurrency are the template's. Threads stand in for
Lambda's SQS poller and for the schedules.
"""

import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local_aws.deployment import Deployment, account
from local_aws.emulator import Function
from local_aws.photo import photo

JOBS = 800
# One invocation starts jobs for only 90 s. The run is long enough for it to hand over to another three times.
SECONDS = 300
TARGET = 0.95

BUSY_SECONDS = f"""
    SELECT extract(epoch FROM sum(least(finished_at, first + interval '{SECONDS} s') - started_at))
    FROM jobs, (SELECT min(started_at) AS first FROM jobs) start
    WHERE started_at < first + interval '{SECONDS} s'"""


def run_workers(stack: Deployment, schedule_minutes: int) -> None:
    """Runs the queue's poller and the schedules for SECONDS. Each schedule first fires after half its period."""
    over = threading.Event()

    def poll(instance: Function) -> None:
        while not over.is_set():
            if not stack.pass_message("WakeupQueue", instance):
                over.wait(0.2)

    def schedule(function: str) -> None:
        pause = schedule_minutes * 30
        while not over.wait(pause):
            stack.run_schedule(function)
            pause = schedule_minutes * 60

    concurrency = int(stack.template.queue_triggers()["compress"]["ScalingConfig"]["MaximumConcurrency"])
    instances = [stack.start("compress") for _ in range(concurrency)]
    with ThreadPoolExecutor(concurrency + 2) as pool:
        tasks = [pool.submit(poll, instance) for instance in instances]
        tasks += [pool.submit(schedule, function) for function in ("reaper", "compress")]
        over.wait(SECONDS + 5)
        over.set()
        assert stack.sql("SELECT 1 FROM jobs WHERE state = 'pending' LIMIT 1"), (
            "the backlog ran out: raise JOBS"
        )
        # With no job left to start, the invocations that are still running return.
        stack.sql("UPDATE jobs SET state = 'delayed', due_at = 'infinity' WHERE state = 'pending'")
        for task in tasks:
            task.result()


def busy_share(stack: Deployment, schedule_minutes: int) -> float:
    user, app = stack.first_key().new_user()
    image = photo()
    for _ in range(JOBS):
        app("POST", f"{user}/images", 202, files={"image": image}, data={"preset": "original"})
    run_workers(stack, schedule_minutes)
    # BUSY_SECONDS counts a job that never finished as busy until the end, so broken workers would score best of all.
    not_done = stack.sql("SELECT count(*) FROM jobs WHERE started_at IS NOT NULL AND state <> 'done'")
    assert not_done == "0", f"{not_done} jobs were started but are not done"
    slots = int(stack.template.variables("compress")["MAX_INFLIGHT_PER_PROJECT"])
    share = float(stack.sql(BUSY_SECONDS)) / (slots * SECONDS)
    done = stack.sql("SELECT count(*) FROM jobs WHERE state = 'done'")
    print(f"| {schedule_minutes} | {done} | {share:.1%} |", flush=True)
    return share


if __name__ == "__main__":
    print("| `ScheduleMinutes` | Jobs done | Busy |\n| --- | --- | --- |")
    shares = []
    with tempfile.TemporaryDirectory() as logs, account(Path(logs)) as local:
        for minutes in (1, 15):
            with Deployment(local, Path(logs), ScheduleMinutes=str(minutes)) as deployed:
                shares.append(busy_share(deployed, minutes))
    if min(shares) < TARGET:
        sys.exit(f"Workers were busy for less than {TARGET:.0%} of the time.")
