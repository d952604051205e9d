"""The learner for problems that are described by pictures, with or without features."""

from selector.training.scheduling.pictures.from_pictures import fit, load

__all__ = ["fit", "load"]
