"""Scratch PostgreSQL servers with ddl_sync installed, for the tests and the tools."""

from .installation import BUILD, TOP, Installation
from .node import Node, wait_until
from .sandbox import Sandbox
from .system import Failure, main, seeds

__all__ = [
    "BUILD",
    "TOP",
    "Failure",
    "Installation",
    "Node",
    "Sandbox",
    "main",
    "seeds",
    "wait_until",
]
