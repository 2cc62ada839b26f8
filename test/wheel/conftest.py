import pytest
from environments import build_wheel


@pytest.fixture(scope="session")
def wheel(request, tmp_path_factory):
    if path := request.config.getoption("wheel"):
        return request.config.rootpath / path
    # The whole standard library takes minutes to compile, and other tests cover it.
    narrow = ["OPSMITH_TARGETS=cpu", "OPSMITH_STD_OPTIONS=--dtypes=f32,f64,c128;--cpu=x86-64-v2"]
    return build_wheel(
        tmp_path_factory.mktemp("wheel"), request.config.getoption("source"), *narrow
    )
