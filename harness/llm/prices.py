"""What a call cost, from the usage that the server reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from harness.common.checking import Checked
from harness.llm.apis.shapes import Json

STANDARD = "default"
TIERS = {None: STANDARD, "auto": STANDARD, "standard": STANDARD, "on_demand": STANDARD, "fast": "priority"}


Rate = Annotated[float, Field(ge=0, lt=1e9)]  # dollars per million tokens


class Price(Checked):
    input: Rate
    output: Rate
    cached: Rate | None = None
    cache_write: Rate | None = None

    def cost(self, prompt: int, cached: int, written: int, completion: int) -> float:
        total = (prompt - cached - written) * self.input + completion * self.output
        total += cached * (self.input if self.cached is None else self.cached)
        total += written * (self.input if self.cache_write is None else self.cache_write)
        return total / 1e6


PRICES = {
    "gpt-6.1-terra": Price(input=1.0, output=5.0, cached=0.05, cache_write=1.25),
    "gpt-6-luna": Price(input=0.1, output=0.5, cached=0.01, cache_write=0.125),
}


@dataclass
class Tariff:
    """Prices by model and service tier. A given price is that of the tier that the run asks for."""

    given: dict[tuple[str, str], Price] = field(default_factory=dict)

    def add(self, model: str, tier: str | None, price: Mapping[str, Any] | None, setting: str) -> None:
        rates = {kind: rate for kind, rate in (price or {}).items() if rate is not None}
        if rates:
            self.given[model, _tier(tier)] = Price.check(rates, setting)

    def price(self, model: str, tier: str | None) -> Price | None:
        built_in = PRICES.get(model) if _tier(tier) == STANDARD else None
        return self.given.get((model, _tier(tier)), built_in)

    def measure(self, usage: Json, model: str, tier: str | None) -> dict[str, Any]:
        """A reply's counts and cost. No prompt is empty, so a server that counts 0 does not count."""
        prompt, completion = usage.get("prompt_tokens"), usage.get("completion_tokens")
        cost = _billed(usage)
        if not prompt or completion is None:
            return {"cost_usd": cost or None}
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or 0
        written = details.get("cache_write_tokens") or 0
        completion = max(completion, (usage.get("total_tokens") or 0) - prompt)  # Gemini's reasoning
        prompt = max(prompt, cached + written)
        price = self.price(model, tier)
        if cost is None and price:
            cost = price.cost(prompt, cached, written, completion)
        return {
            "prompt_tokens": prompt,
            "cached_tokens": cached,
            "cache_write_tokens": written,
            "completion_tokens": completion,
            "cost_usd": cost,
        }


def _tier(name: str | None) -> str:
    return TIERS.get(name, str(name))


def _billed(usage: Json) -> float | None:
    """OpenRouter says what it billed. With the user's own key, the provider's bill comes on top."""
    cost = usage.get("cost")
    if not isinstance(cost, int | float):
        return None
    if usage.get("is_byok"):
        return cost + ((usage.get("cost_details") or {}).get("upstream_inference_cost") or 0)
    return cost
