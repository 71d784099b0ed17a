"""One worker, in this process."""

from collections.abc import Callable

from wordgauss.system.environment import core_count
from wordgauss.system.progress import Reporter
from wordgauss.training.capacity import check_memory
from wordgauss.training.devices import local_device
from wordgauss.training.loop import Metrics, run_worker
from wordgauss.training.plan import Plan, Worker


def run_here(plan: Plan, update: Callable[[Metrics], None], reporter: Reporter) -> None:
    asked = plan.runtime.device if "device" in plan.model.runtime_options else "cpu"
    device = local_device(asked, reporter.say)
    check_memory(plan, 1, device)
    run_worker(plan, Worker(device, plan.runtime.threads or core_count(), say=reporter.say), update)
