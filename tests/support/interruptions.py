"""A run for a child process, which dies without warning in the middle of writing a file."""

import itertools
import os
from pathlib import Path

import wayfolk

from support.calibration import calibrate_roughly
from support.models import OpinionatedModel


def live_and_die(study, folder, asked, after_files):
    """Each question that reaches the model leaves a line in the file `asked`."""
    replace, files = Path.replace, itertools.count()

    def replace_or_die(path, target):
        if folder in path.parents and next(files) == after_files:
            os._exit(9)
        return replace(path, target)

    def noting(ask):
        def noted(*arguments, **options):
            with asked.open("a") as file:
                print("asked", file=file)
            return ask(*arguments, **options)

        return noted

    calibrate_roughly()
    model = OpinionatedModel()
    Path.replace, model.compare, model.write = replace_or_die, noting(model.compare), noting(model.write)
    wayfolk.run(study, folder, model=model)
