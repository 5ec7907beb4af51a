"""What an examination has found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Verdict = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    topic: str
    verdict: Verdict
    text: str


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    delay_ticks: int | None = None
    """What is recommended, if the link could be measured and any delay covers it."""
    round_trip_ms: dict[str, float] | None = None
    """From the daemon to the board and back: the `median` and the `longest`."""
    answer_age_ticks: dict[int, int] = field(default_factory=dict)
    """How many answers reached the board so many whole ticks after their sample."""

    def add(self, topic: str, verdict: Verdict, text: str) -> None:
        self.findings.append(Finding(topic, verdict, text))

    @property
    def failures(self) -> list[str]:
        return [each.text for each in self.findings if each.verdict == "failed"]

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def text(self) -> str:
        return "\n".join(
            f"{each.verdict:<8} {each.topic:<12} {each.text}" for each in self.findings
        )

    def as_dict(self) -> dict[str, Any]:
        return {"ok": not self.failed, **asdict(self)}
