"""The portfolios that `serve` holds."""

from msabert.notices import MsabertError
from msabert.pipeline.actions.portfolio import Job

KEPT_JOBS = 5


class Jobs:
    """The latest few. An older one is stopped and forgotten."""

    def __init__(self) -> None:
        self.portfolios: list[Job] = []

    def add(self, job: Job) -> Job:
        self.portfolios.append(job)
        while len(self.portfolios) > KEPT_JOBS:
            self.portfolios.pop(0).stop.set()
        return job

    def replace(self, old: Job, new: Job) -> Job:
        """The new one takes the address and the place of the old one, so that no other has to go."""
        old.stop.set()
        new.address = old.address
        self.portfolios = [new if job.address == old.address else job for job in self.portfolios]
        return new

    def __getitem__(self, token: str) -> Job:
        for job in list(self.portfolios):
            if job.address == f"/portfolios/{token}":
                return job
        raise MsabertError(
            f"This portfolio is no longer held: only the latest {KEPT_JOBS} are. Drop its file again."
        )
