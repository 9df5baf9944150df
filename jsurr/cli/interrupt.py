"""Ctrl-C ends a command at once, whatever it is doing.

Python runs a signal's handler only between the main thread's own statements, and XLA can hold that
thread for a minute. So a second thread waits for the signal, and ends the process.
"""

import contextlib
import os
import signal
import socket
import threading

from jsurr.io.drafts import abandon_drafts

INTERRUPTED_STATUS = 130
# A pipe that nobody reads would block the last line for ever.
LAST_LINE_SECONDS = 0.5
_ERASE_PROGRESS_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


def exit_on_interrupt() -> None:
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        return  # as a shell arranges for a job in the background
    # Windows can report signals to a socket, but not to a pipe.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    signal.signal(signal.SIGINT, lambda number, frame: None)
    threading.Thread(target=_wait_and_exit, args=[receiver], daemon=True).start()


def _wait_and_exit(receiver: socket.socket) -> None:
    while receiver.recv(1) != bytes([signal.SIGINT]):
        pass
    abandon_drafts()
    threading.Timer(LAST_LINE_SECONDS, os._exit, [INTERRUPTED_STATUS]).start()
    with contextlib.suppress(OSError):
        os.write(2, (_ERASE_PROGRESS_AND_SHOW_CURSOR if os.isatty(2) else b"") + b"Interrupted.\n")
    os._exit(INTERRUPTED_STATUS)
