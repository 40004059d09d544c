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

import ctypes
import functools
import inspect
import itertools
import os
import warnings
from typing import Any, Callable, TypeVar, cast

__all__ = ["counter", "enabled", "span", "text", "traced", "write"]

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
_begin = _bind("perfmark_begin_n", *_STRING)
_end = _bind("perfmark_end")
_arg_int = _bind("perfmark_arg_int_n", *_STRING, ctypes.c_int64)
_arg_str = _bind("perfmark_arg_str_n", *_STRING, *_STRING)
_async_begin = _bind("perfmark_async_begin_n", *_STRING, ctypes.c_uint64)
_async_end = _bind("perfmark_async_end_n", *_STRING, ctypes.c_uint64)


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


def counter(name: str, value: int) -> None:
    """Report the present value of a quantity."""
    if not _listening.value:
        return
    if _is_int64(value):
        _counter(*_string(name), value)
    else:
        warnings.warn(f"counter {name}: {value!r} is no 64-bit integer", RuntimeWarning, 2)


class span:
    """A span on this thread, as a context manager or a decorator.

    Keywords describe it: integers as such, anything else as its str(). Spans nest
    by thread, so do not await or yield inside the with statement. Decorate the
    coroutine function instead: each of its calls becomes an async span, which
    has no keywords.
    """

    __slots__ = ("_name", "_args")

    def __init__(self, name: str, /, **args: object) -> None:
        self._name = name
        self._args = args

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
        _begin(*_string(self._name))
        for call, *arguments in args:
            cast(Callable[..., None], call)(*arguments)

    def __exit__(self, *exception: object) -> None:
        if _listening.value:
            _end()

    def __call__(self, function: _Function) -> _Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a span would cover only the making of a generator, not its work")
        is_async = inspect.iscoroutinefunction(function)
        if is_async and self._args:
            raise TypeError("the span of a coroutine takes no keywords")
        wrapper = self._around_coroutine(function) if is_async else self._around(function)
        return cast(_Function, functools.wraps(function)(wrapper))

    def _around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **keywords: Any) -> Any:
            if not _listening.value:
                return function(*args, **keywords)
            with self:
                return function(*args, **keywords)

        return wrapper

    def _around_coroutine(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def wrapper(*args: Any, **keywords: Any) -> Any:
            if not _listening.value:
                return await function(*args, **keywords)
            identity = (*_string(self._name), next(_async_ids))
            _async_begin(*identity)
            try:
                return await function(*args, **keywords)
            finally:
                _async_end(*identity)

        return wrapper


def traced(function: _Function) -> _Function:
    """Decorate a function with a span that has its name."""
    return span(function.__qualname__)(function)
