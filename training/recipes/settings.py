"""Each recipe's own settings, apart from its code so that they can be checked without torch."""

from dataclasses import dataclass

from selector.common.errors import check_range

_MOST = 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """In all of them, None leaves the choice to the recipe."""

    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class TreeSettings(Settings):
    epochs: int | None = None
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        check_range("--epochs", self.epochs, 1, _MOST)
        check_range("--learning-rate", self.learning_rate, 1e-9, 1)


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    network: str | None = None
    renderer: str | None = None
    image_size: int | None = None
    width: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    patience: int | None = None
    accelerator: str = "auto"
    devices: int | str = 1
    strategy: str = "auto"

    def __post_init__(self) -> None:
        for option in ("epochs", "patience", "width", "image_size"):
            check_range(f"--{option.replace('_', '-')}", getattr(self, option), 1, _MOST)
        check_range("--batch-size", self.batch_size, 2, 65_536)
        check_range("--learning-rate", self.learning_rate, 1e-9, 1)


@dataclass(frozen=True, kw_only=True)
class PaperSettings(NetworkSettings):
    outliers: str | None = None


@dataclass(frozen=True, kw_only=True)
class WalkingSettings(Settings):
    epochs: int | None = None
    """Rounds of walking and learning."""
    states: int = 25_000
    """New ones in each round."""
    veers: bool = True
    start_from: str | None = None
    image_size: int | None = None
    width: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    accelerator: str = "auto"

    def __post_init__(self) -> None:
        for option in ("epochs", "width", "image_size"):
            check_range(f"--{option.replace('_', '-')}", getattr(self, option), 1, _MOST)
        check_range("states", self.states, 2, 200_000)
        check_range("--batch-size", self.batch_size, 2, 65_536)
        check_range("--learning-rate", self.learning_rate, 1e-9, 1)


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings(Settings):
    schedule: bool = True
    """False gives one solver all the time that is left after the features."""
