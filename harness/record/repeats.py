"""A text that interventions add to many prompts is stored once. Later lines have that line's step instead."""

from typing import Any

from harness.record.node import Node


class Repeats:
    def __init__(self) -> None:
        self._first: dict[tuple[str, str, str], int] = {}
        self._texts: dict[tuple[str, str, int], str] = {}

    def line_of(self, node: Node) -> dict[str, Any]:
        added: dict[str, dict[str, str | int]] = {}
        for name, sections in node.added.items():
            added[name] = {
                title: self._first.get((name, title, text), text) for title, text in sections.items()
            }
        return vars(node) | {"added": added}

    def take_in(self, node: Node) -> Node:
        """Remember the node's new texts, and give it back those that it only refers to."""
        for name, sections in node.added.items():
            for title, text in sections.items():
                if isinstance(text, int):
                    step = text
                else:
                    step = self._first.setdefault((name, title, text), node.step)
                sections[title] = self._texts.setdefault((name, title, step), text)
        return node
