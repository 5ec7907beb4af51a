"""Runs a controller file. The daemon imports this and nothing else of the models."""

from looprig_models.runtime.controller import Controller, ControllerFault
from looprig_models.runtime.description import Description, TransferFunction

__all__ = ["Controller", "ControllerFault", "Description", "TransferFunction"]
