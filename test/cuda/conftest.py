"""Fixtures of the tests that train on the simulated GPU."""

from functools import cache

import pytest


@pytest.fixture(scope="session")
def workload(tmp_path_factory, compiler):
    """Gives the one Workload of a Build, so that test files share its runs."""
    from cuda.workloads import Workload, make_case

    workloads = {}

    @cache
    def get_case(model):
        return make_case(model, tmp_path_factory.mktemp(model), compiler)

    def get(build):
        fresh = Workload(get_case(build.model), build)
        return workloads.setdefault(repr(build), fresh)

    return get
