"""The app on a free port of loopback, and a client that waits for its jobs."""

import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn

from wayfolk.app.folder import Folder
from wayfolk.app.server import app_of
from wayfolk.app.session import Session
from wayfolk.core.network import listen


class Client(httpx2.Client):
    def job(self, path, **body):
        """Start a job, and return it once it is over."""
        return self.awaited(self.post(path, json=body).raise_for_status().json()["id"])

    def awaited(self, number):
        while (job := self.get(f"jobs/{number}").json())["status"] in ("waiting", "running", "stopping"):
            time.sleep(0.02)
        return job

    def result(self, path, **body):
        job = self.job(path, **body)
        assert (job["status"], job["error"]) == ("done", "")
        return job["result"]


@contextmanager
def running_app(folder):
    session = Session(Folder.at(folder))
    server = uvicorn.Server(
        uvicorn.Config(app_of(session, "token"), log_level="warning", lifespan="off", ws="none")
    )
    with listen("127.0.0.1", 0, remedy="") as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/token/"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            with Client(base_url=address, trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
            session.jobs.close(60)
