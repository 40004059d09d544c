# SPDX-License-Identifier: MIT
"""Put marks, spans and counters into perf recordings.

    with perfmark.span("parse", rows=3):
        perfmark.text("hello")

While nobody listens, a mark reads one word and does not call the library. No
module and no permission are the same as no listener. A mark that fails, such as
one of more than 32,768 bytes, gives a RuntimeWarning: being recorded must not
make a program raise.
"""

from __future__ import annotations

import contextvars
import ctypes
import dis
import functools
import inspect
import itertools
import numbers
import os
import sys
import threading
import warnings
from types import CodeType, FrameType
from typing import Any, Callable, TypeVar, cast

__all__ = ["counter", "enabled", "layout", "span", "text", "traced", "write"]

_Function = TypeVar("_Function", bound=Callable[..., Any])

try:
    # No call blocks, so PyDLL keeps the interpreter's lock, which is cheaper.
    _library = ctypes.PyDLL("libperfmark.so.1")
except OSError as error:
    raise ImportError(f"perfmark needs its C library: {error}") from error

# The word that the inline calls of <perfmark.h> test.
_listening = ctypes.c_uint32.in_dll(_library, "perfmark_page")
_async_ids = itertools.count(1)


def _bind(name: str, *types: Any) -> Callable[..., None]:
    function = _library[name]
    function.argtypes = types

    def call(*arguments: object) -> None:
        result = function(*arguments)
        if result:
            warnings.warn(f"{name}: {os.strerror(-result)}", RuntimeWarning, stacklevel=3)

    return call


_STRING = (ctypes.c_char_p, ctypes.c_size_t)
_write = _bind("perfmark_write", ctypes.c_uint32, *_STRING)
_text = _bind("perfmark_text_n", *_STRING)
_counter = _bind("perfmark_counter_n", *_STRING, ctypes.c_int64)
_fraction = _bind("perfmark_counter_double_n", *_STRING, ctypes.c_double)
_layout = _bind("perfmark_layout", ctypes.c_uint32, ctypes.c_char_p)
_begin = _bind("perfmark_do_scope_begin", *_STRING, ctypes.POINTER(ctypes.c_uint64))
_end = _bind("perfmark_do_scope_end", ctypes.POINTER(ctypes.c_uint64))
_arg_int = _bind("perfmark_arg_int_n", *_STRING, ctypes.c_int64)
_arg_str = _bind("perfmark_arg_str_n", *_STRING, *_STRING)
_async_begin = _bind("perfmark_async_begin_n", *_STRING, ctypes.c_uint64)
_async_end = _bind("perfmark_async_end_n", *_STRING, ctypes.c_uint64)
_async_enter = _bind("perfmark_async_enter_n", *_STRING, ctypes.c_uint64)
_async_leave = _bind("perfmark_async_leave")


def _string(value: object) -> tuple[bytes, int]:
    data = str(value).encode(errors="backslashreplace")
    return data, len(data)


def _is_int64(value: object) -> bool:
    return isinstance(value, int) and -(2**63) <= value < 2**63


def enabled() -> bool:
    """False if a mark is surely not recorded, so that it is not worth preparing."""
    return _listening.value != 0


def text(message: str) -> None:
    """Mark with text."""
    if _listening.value:
        _text(*_string(message))


def write(type: int, data: bytes) -> None:
    """Mark with a payload of your own type, 256 or above; see perfmark(5)."""
    if not 0 <= type < 2**32:
        raise ValueError(f"the type {type} does not fit in 32 bits")
    if _listening.value:
        payload = bytes(data)
        _write(type, payload, len(payload))


def layout(type: int, description: str) -> None:
    """Say what a type's bytes hold, as in "io lba:u64 len:u32 op:u8"; see perfmark(5)."""
    if not 256 <= type < 2**32:
        raise ValueError(f"the type {type} is not from 256 to 0xffffffff")
    _layout(type, description.encode())


def counter(name: str, value: float) -> None:
    """Report the present value of a quantity."""
    if not _listening.value:
        return
    if _is_int64(value):
        _counter(*_string(name), value)
    elif isinstance(value, numbers.Real) and not isinstance(value, int):
        _fraction(*_string(name), float(value))
    else:
        warnings.warn(f"counter {name}: {value!r} is no 64-bit integer or fraction",
                      RuntimeWarning, 2)


class _Async:
    """An async span. An asyncio task works for the innermost that is open in its context."""

    def __init__(self, name: str) -> None:
        self.identity = (*_string(name), next(_async_ids))
        self.outer = _innermost(_latest.get(None))
        self.is_open = True
        _async_begin(*self.identity)


_latest: contextvars.ContextVar[_Async] = contextvars.ContextVar("perfmark")
_thread = threading.local()


def _innermost(work: _Async | None) -> _Async | None:
    while work and not work.is_open:
        work = work.outer
    return work


def _work_for(work: _Async | None) -> None:
    work = _innermost(work)
    if work is getattr(_thread, "work", None):
        return
    _thread.work = work
    if work:
        _async_enter(*work.identity)
    else:
        _async_leave()


def _follow_tasks() -> bool:
    """Have asyncio's loop enter a task's span for each of its steps; False on any other."""
    asyncio = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    if not asyncio or not loop or not isinstance(loop, asyncio.BaseEventLoop):
        return False
    run = asyncio.Handle._run

    def run_in_span(handle: Any) -> None:
        _work_for(handle._context.get(_latest))
        try:
            run(handle)
        finally:
            _work_for(None)

    # asyncio has no hook around a step. The present one is not wrapped, so another must follow.
    if not hasattr(asyncio.Handle, "_perfmark"):
        asyncio.Handle._run = asyncio.Handle._perfmark = run_in_span
        loop.call_soon(int, context=contextvars.Context())
    return True


@functools.lru_cache(maxsize=4096)
def _may_await(code: CodeType, start: int) -> bool:
    """Whether the with statement at that offset may; each one's code ends in its handler."""
    depth = 0
    for step in dis.get_instructions(code):
        if step.offset < start:
            continue
        if step.opname in ("YIELD_VALUE", "YIELD_FROM"):
            return True
        depth += step.opname in ("SETUP_WITH", "BEFORE_WITH")
        depth -= step.opname == "WITH_EXCEPT_START" and sys.version_info < (3, 12)
        if depth == 0:
            return step.opname != "WITH_EXCEPT_START"
    return False


def _awaits(frame: FrameType | None) -> bool:
    """Whether a coroutine may wait inside the span that this frame begins."""
    while frame and frame.f_back and "contextlib" in (
        frame.f_globals.get("__name__"),
        frame.f_back.f_globals.get("__name__"),
    ):
        frame = frame.f_back
    if frame and frame.f_code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return _may_await(frame.f_code, frame.f_lasti)
    return False


class span:
    """A span, as a context manager or a decorator.

    Keywords describe it: integers as such, anything else as its str(). Spans nest
    by thread. One that has an await inside is an async span instead, which gets
    the samples of its asyncio task and of the tasks that it starts.
    """

    __slots__ = ("_name", "_args", "_open")

    def __init__(self, name: str, /, **args: object) -> None:
        self._name = name
        self._args = args
        # By the id of the frame that began them, since tasks and threads may share this object.
        self._open: list[tuple[int, _Async | ctypes.c_uint64]] = []

    def __enter__(self) -> None:
        if not _listening.value:
            return
        # Before the span begins, since a __str__ may raise, or have spans of its own.
        args = [
            (_arg_int, *_string(key), value)
            if _is_int64(value)
            else (_arg_str, *_string(key), *_string(value))
            for key, value in self._args.items()
        ]
        frame = sys._getframe(1)
        begun: _Async | ctypes.c_uint64
        begun = _Async(self._name) if _awaits(frame) else ctypes.c_uint64()
        self._open.append((id(frame), begun))
        if not isinstance(begun, _Async):
            _begin(*_string(self._name), begun)
        for call, *arguments in args:
            cast(Callable[..., None], call)(*arguments)
        if isinstance(begun, _Async) and _follow_tasks():
            _latest.set(begun)
            _work_for(begun)

    def __exit__(self, *exception: object) -> None:
        if not self._open:
            return
        frame = id(sys._getframe(1))
        entry = ([each for each in self._open[:] if each[0] == frame] or self._open)[-1]
        self._open.remove(entry)
        begun = entry[1]
        if not isinstance(begun, _Async):
            _end(begun)
            return
        begun.is_open = False
        _async_end(*begun.identity)
        _work_for(getattr(_thread, "work", None))

    def __call__(self, function: _Function) -> _Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a span would cover only the making of a generator, not its work")

        def around(*args: Any, **keywords: Any) -> Any:
            if not _listening.value:
                return function(*args, **keywords)
            with span(self._name, **self._args):
                return function(*args, **keywords)

        async def around_coroutine(*args: Any, **keywords: Any) -> Any:
            if not _listening.value:
                return await function(*args, **keywords)
            with span(self._name, **self._args):
                return await function(*args, **keywords)

        wrapper = around_coroutine if inspect.iscoroutinefunction(function) else around
        return cast(_Function, functools.wraps(function)(wrapper))


def traced(function: _Function) -> _Function:
    """Decorate a function with a span that has its name."""
    return span(function.__qualname__)(function)
