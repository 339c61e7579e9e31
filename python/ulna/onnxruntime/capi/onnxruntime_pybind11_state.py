"""ONNX Runtime's exceptions. Each is a `ulna.Error` too."""

import ulna


class Fail(ulna.Error):
    """A model cannot be compiled, or a run failed or was terminated."""


class InvalidArgument(ulna.Error):
    """A name, type or shape does not fit the model."""


class InvalidProtobuf(ulna.Error):
    """The file is not a sound ONNX model."""


class NoSuchFile(ulna.Error):
    """There is no file at the model's path."""


class NotImplemented(ulna.Error):
    """The model's ends or an option need what Ulna does not offer."""


# Ulna raises none of the rest. They are here for the scripts that catch them.


class EngineError(ulna.Error):
    pass


class EPFail(ulna.Error):
    pass


class InvalidGraph(ulna.Error):
    pass


class ModelLoaded(ulna.Error):
    pass


class NoModel(ulna.Error):
    pass


class RuntimeException(ulna.Error):
    pass
