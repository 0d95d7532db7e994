"""Pass the judge's cells on to an installed Jupyter kernel, which runs in this same sandbox."""

import inspect
import os
import threading
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from ...notebooks.code import is_silenced
from .. import seeds
from ..specs import OtherKernel
from ..wire import Channel
from .record import Record

_START_SECONDS = 200
_SEED_PYTHON = f"{inspect.getsource(seeds)}\nseed_process(0)"
# By language. An error in these, as where there is no NumPy, is passed over.
_SEEDING = {
    "python": f"__import__('random').seed(0); exec({_SEED_PYTHON!r}, {{}})",
    "r": "set.seed(0)",
}


def serve(kernel: OtherKernel, channel: Channel) -> None:
    (log := Path.home() / ".kernel-log").touch()
    try:
        channel.receive()
        client = _started(kernel, log)
    except Exception as failure:
        channel.send({"problem": log.read_text(errors="replace")[-600:] or repr(failure)})
        channel.receive()  # until the judge has read that, and ends the run
        return
    options = {"allow_stdin": False, "stop_on_error": False}

    def run(source: str, output_limit: float = 0, **more: Any) -> dict[str, Any]:
        def note(message: dict[str, Any]) -> None:
            record.publish(message["msg_type"], message["content"])

        record = Record(output_limit)
        status = client.execute_interactive(source, output_hook=note, **options, **more)
        return record.reply(status["content"])

    channel.send(run(_SEEDING.get(kernel.language, ""), silent=True))
    while request := channel.receive():
        hidden = request["hidden"]
        if hidden and kernel.language == "python":
            run(f"pass{';' * is_silenced(hidden)}")  # IPython looks for that in the history
        channel.send(
            run(hidden or request["source"], request["output_limit"], store_history=not hidden)
        )


def _started(kernel: OtherKernel, log: Path) -> Any:
    own = Path.home() / ".kernel"
    manager = KernelManager(transport="ipc", ip=str(own), connection_file=f"{own}.json")
    manager._kernel_spec = KernelSpec(argv=kernel.command, env=kernel.environment)
    os.environ["PATH"] = f"{Path(kernel.command[0]).parent}:/usr/bin:/bin"
    with log.open("w") as file:
        manager.start_kernel(stdout=file, stderr=file)
    (client := manager.client()).start_channels(hb=False)
    client.wait_for_ready(_START_SECONDS)

    def end_with_it(provisioner: Any = manager.provisioner) -> None:
        provisioner.process.wait()
        os._exit(0)

    threading.Thread(target=end_with_it, daemon=True).start()
    return client
