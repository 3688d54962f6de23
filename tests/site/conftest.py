import socket
import threading

import pytest
import uvicorn

from tests import stack


@pytest.fixture(scope="module")
def address(db):
    """The real ASGI application on a loopback port."""
    from reins.site.asgi import application

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.eventually(lambda: server.started)
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()
