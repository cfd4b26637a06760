"""Whichever of TVM's two compilers this Python has."""

from importlib import import_module
from importlib.util import find_spec

EQUIFUZZ = import_module(".tvm_relay" if find_spec("tvm.relay") else ".tvm_relax", __package__).EQUIFUZZ
